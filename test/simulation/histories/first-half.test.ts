import { testSeeds } from './play.js';

testSeeds(1, 1000);
