// Loads a trace into Perfetto's own trace processor, as its web interface does, and prints the rows of SQL queries.
// Usage: node perfetto_query.js FOLDER_OF_THE_ENGINE TRACE QUERY...     Each query gives one column of text.
"use strict";
const fs = require("fs");
const path = require("path");
const vm = require("vm");

const [engineFolder, tracePath, ...queries] = process.argv.slice(2);

// Field numbers of Perfetto's trace_processor.proto.
const RPC = { message: 1, sequence: 1, request: 2, traceData: 101, queryArgs: 103, sql: 1 };
const REQUEST = { append: 1, finalize: 2, query: 3 };

const varint = (value) => (value < 128 ? [value] : [(value % 128) + 128, ...varint(Math.floor(value / 128))]);
const numberField = (field, value) => Buffer.from([...varint(field * 8), ...varint(value)]);
const bytesField = (field, data) => Buffer.concat([Buffer.from([...varint(field * 8 + 2), ...varint(data.length)]), data]);

function startEngine() {
  const inEngineFolder = (name) => fs.readFileSync(path.join(engineFolder, name));
  // The engine expects to be a web worker.
  const worker = { console: { ...console, log() {} }, performance, TextDecoder, setTimeout, crypto: require("crypto").webcrypto };
  Object.assign(worker, { self: worker, importScripts() {}, location: { href: "" }, Uint8Array, ArrayBuffer });
  worker.XMLHttpRequest = class {
    open(method, name) {
      this.response = inEngineFolder(name);
    }
    send() {}
  };
  vm.runInNewContext(inEngineFolder("engine_bundle.js").toString(), worker);
  const port = { replies: [], postMessage: (reply) => port.replies.push(Buffer.from(reply)) };
  return new Promise((resolve) => {
    Object.defineProperty(port, "onmessage", { set: (send) => resolve({ send, replies: port.replies }) });
    worker.onmessage({ data: port });
  });
}

async function main() {
  const { send, replies } = await startEngine();
  let sequence = 0;
  const ask = (request, ...fields) => {
    const body = Buffer.concat([numberField(RPC.sequence, sequence++), numberField(RPC.request, request), ...fields]);
    send({ data: bytesField(RPC.message, body) });
    return Buffer.concat(replies.splice(0)).toString("latin1");
  };
  ask(REQUEST.append, bytesField(RPC.traceData, fs.readFileSync(tracePath)));
  ask(REQUEST.finalize);

  const answers = queries.map((query) => {
    // Rows come back in hexadecimal between marks, so that the reply needs no decoder.
    const sql = `WITH rows(text) AS (${query}) SELECT 'ROW(' || hex(text) || ')' FROM rows`;
    const reply = ask(REQUEST.query, bytesField(RPC.queryArgs, bytesField(RPC.sql, Buffer.from(sql))));
    if (reply.includes("Traceback")) throw new Error(reply);
    return [...reply.matchAll(/ROW\(([0-9A-F]*)\)/g)].map(([, hex]) => Buffer.from(hex, "hex").toString());
  });
  console.log(JSON.stringify(answers));
}

main();
