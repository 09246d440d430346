module.exports = (config) =>
  config.set({
    frameworks: ["mocha"],
    files: ["cart.js"],
    browsers: ["jsdom"],
    singleRun: true,
    listenAddress: "127.0.0.1",
    hostname: "127.0.0.1",
  });
