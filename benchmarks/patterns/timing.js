// Reads [source, flags, text] a line at a time, and answers with the CPU seconds that finding all matches took.
const { createInterface } = require("node:readline");
const { createContext, Script } = require("node:vm");

const findAll = new Script("text.replace(pattern, '')");
const context = createContext();

createInterface({ input: process.stdin }).on("line", (line) => {
  const [source, flags, text] = JSON.parse(line);
  Object.assign(context, { text, pattern: new RegExp(source, `${flags.replace("g", "")}g`) });
  const began = process.cpuUsage();
  try {
    findAll.runInContext(context, { timeout: 3000 });
  } catch {
    return console.log("inf");
  }
  const { user, system } = process.cpuUsage(began);
  console.log((user + system) / 1e6);
});
