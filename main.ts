import { App } from 'cdktf';
import { ClusterStack, Failure, readCluster } from './stacks/index.js';

try {
  const config = readCluster();
  const app = new App();
  new ClusterStack(app, config.name, config);
  app.synth();
} catch (error) {
  if (!(error instanceof Failure)) throw error;
  process.stderr.write(`${error.message}\n`);
  process.exitCode = error.exitCode;
}
