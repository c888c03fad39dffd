// The least that a Read and a Bash can be, for the SDKs that bring none.
const { readFileSync } = process.getBuiltinModule("fs");

export const read = ({ file_path }) => readFileSync(file_path, "utf8");

export const bash = ({ command }) =>
  new Promise((resolve, reject) => {
    const { execFile } = process.getBuiltinModule("child_process");
    execFile("bash", ["-c", command], (error, output) => (error ? reject(error) : resolve(output)));
  });
