import fs from "fs";

export const fails = (name) => {
  const path = `${process.env.TRIES}/${name}`;
  fs.appendFileSync(path, ".");
  return process.env.FAILING.split(" ").includes(`${name}:${fs.statSync(path).size}`);
};
