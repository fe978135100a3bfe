// Reads a trace with speedscope's own importer, and prints each profile's name and its slices as JSON:
// [[name, [[frame, start, end], ...]], ...], in speedscope's unit, which for Chrome's format is microseconds.
//
//     node speedscope_import.js FOLDER TRACE
//
// FOLDER is the npm package. It ships only its page's script, which is run here without a page.
"use strict";

const fs = require("fs");
const path = require("path");
const vm = require("vm");

/** @returns {any} stands for any part of a browser */
function anything() {
    return new Proxy(() => {}, {
        get: (_, key) => (key === Symbol.toPrimitive ? () => "" : key === "then" ? undefined : anything()),
        apply: anything,
    });
}

/** @param {string} folder */
function loadImporter(folder) {
    const release = path.join(folder, "dist/release");
    const name = fs.readdirSync(release).find((each) => /^speedscope-.*\.js$/.test(each)) ?? "";
    const script = fs.readFileSync(path.join(release, name), "utf8");
    const importer = /return\(await (\w+)\)\.importProfilesFromArrayBuffer/.exec(script);
    const start = script.lastIndexOf("console.log(`speedscope v");
    if (!importer || start < 0) throw new Error("this version of speedscope is laid out differently");
    const browser = { window: anything(), document: anything(), localStorage: anything() };
    Object.assign(globalThis, browser, { self: globalThis });
    return vm.runInThisContext(`${script.slice(0, start)}return ${importer[1]};})();`);
}

/** @param {any} profile */
function slicesOf(profile) {
    /** @type {[string, number, number][]} */
    const slices = [];
    /** @type {number[]} */
    const starts = [];
    profile.forEachCall(
        (/** @type {any} */ _, /** @type {number} */ start) => starts.push(start),
        (/** @type {any} */ node, /** @type {number} */ end) => slices.push([node.frame.name, starts.pop() ?? 0, end]),
    );
    return slices;
}

async function main() {
    console.log = () => {};
    const importer = await loadImporter(process.argv[2]);
    const bytes = new Uint8Array(fs.readFileSync(process.argv[3]));
    const group = await importer.importProfilesFromArrayBuffer(path.basename(process.argv[3]), bytes.buffer);
    const profiles = group.profiles.map((/** @type {any} */ profile) => [profile.getName(), slicesOf(profile)]);
    process.stdout.write(JSON.stringify(profiles));
}

main();
