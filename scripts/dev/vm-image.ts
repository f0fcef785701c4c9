// Builds the image of the lab's virtual machines ahead of its first use, and prints where it is.
import { ensureImage } from '../../lab/vm/image.js';
import { printProgress, printResult } from '../cli/output/print.js';

printResult(await ensureImage({ onProgress: printProgress }));
