/** What ends the k3s process, in the words of the part that gave up. */
export class Fatal extends Error {}
