// Usage: run.mjs <file> <workload> <size>
const [file, workload, size] = process.argv.slice(2);
const measure = (await import(`./${file}.mjs`))[workload];
console.log(JSON.stringify(await measure(Number(size))));
process.exit();
