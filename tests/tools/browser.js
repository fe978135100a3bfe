// A page in headless Chromium, for Python to drive: see tests/bench/browser.py.
//
// Each line of input is a JSON array: a method of Playwright's Page, such as "mouse.click", and its arguments. Each is
// answered by a line with the result or the error, and with what the page has complained of since the last one.
"use strict";

const readline = require("readline");
const { chromium } = require("playwright-core");

const PATIENCE_MS = 120000;

async function main() {
    // Where there is no GPU, emulating one costs far more than drawing without.
    const args = ["--disable-gpu"];
    const browser = await chromium.launch({ executablePath: process.argv[2], args, timeout: PATIENCE_MS });
    const page = await browser.newPage({ viewport: { width: 1400, height: 800 } });
    /** @type {string[]} */
    const complaints = [];
    page.setDefaultTimeout(PATIENCE_MS);
    page.on("pageerror", (error) => complaints.push(error.stack ?? error.message));
    page.on("console", (message) => message.type() === "error" && complaints.push(message.text()));
    page.on("request", (request) => {
        const { protocol, hostname } = new URL(request.url());
        if (protocol !== "file:" && hostname !== "127.0.0.1") complaints.push(`asked for ${request.url()}`);
    });

    for await (const line of readline.createInterface({ input: process.stdin })) {
        const [path, ...args] = JSON.parse(line);
        const names = path.split(".");
        const owner = names.length > 1 ? Reflect.get(page, names[0]) : page;
        let answer;
        try {
            const result = await owner[names.at(-1)](...args);
            answer = { result: ["goto", "reload", "screenshot", "waitForSelector"].includes(path) ? null : result };
        } catch (error) {
            answer = { error: String(error) };
        }
        console.log(JSON.stringify({ ...answer, complaints: complaints.splice(0) }));
    }
    await browser.close();
}

main();
