import { testSeeds } from './play.js';

testSeeds(1001, 2000);
