exports.config = {
  specs: ["./test/*.e2e.js"],
  maxInstances: 1,
  logLevel: "silent",
  reporters: ["spec"],
  capabilities: [
    {
      browserName: "chrome",
      "goog:chromeOptions": {
        binary: "/usr/bin/chromium",
        args: ["--headless", "--no-sandbox", "--disable-background-networking"],
      },
      "wdio:chromedriverOptions": { binary: "/usr/bin/chromedriver" },
    },
  ],
};
