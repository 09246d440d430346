const fs = require("fs");

exports.fails = (name) => {
  const path = `${process.env.TRIES}/${name}`;
  fs.appendFileSync(path, ".");
  return process.env.FAILING.split(" ").includes(`${name}:${fs.statSync(path).size}`);
};
