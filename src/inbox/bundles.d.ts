/** The build turns such an import into the file's browser bundle. */
declare module "*?bundle" {
  const text: string;
  export default text;
}
