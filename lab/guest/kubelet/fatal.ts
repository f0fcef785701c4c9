/** An error that makes the k3s process exit, with the message of the component that failed. */
export class Fatal extends Error {}
