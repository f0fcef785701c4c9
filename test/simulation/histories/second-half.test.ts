import { testSeeds } from './play.js';

testSeeds(1501, 3000);
