// Print the merges of the rows in a JSON file, [[1, 2], [3, 4], ...], and then 3 clusters of them.
//   npm install
//   node cluster.js rows.json [HOST:PORT]
import { readFileSync } from "node:fs";
import { Readable } from "node:stream";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import grpc from "@grpc/grpc-js";
import { loadSync } from "@grpc/proto-loader";

const PROTO = new URL("../../proto/agglo_proto/v1/clustering.proto", import.meta.url);
const CHUNK_BYTES = 1 << 20;

// Up to 20,000 rows fit one request of plain numbers.
async function labels(client, rows, k) {
  const request = { points: rows.map((values) => ({ values })), cut: { k } };
  return (await promisify(client.cluster).call(client, request)).labels;
}

// Any number of rows: first their shape, then their bytes.
function* upload(rows, options) {
  const shape = [rows.length, rows[0].length];
  yield { upload: { shape, numberType: "NUMBER_TYPE_FLOAT64" }, task: { options } };
  const step = Math.max(1, Math.floor(CHUNK_BYTES / (8 * shape[1])));
  for (let first = 0; first < rows.length; first += step) {
    const numbers = Float64Array.from(rows.slice(first, first + step).flat());
    yield { chunk: Buffer.from(numbers.buffer) };
  }
}

// Each merge as soon as it is final. Leaving the loop stops the work on the server.
async function* merges(client, rows, options) {
  const call = client.compute();
  Readable.from(upload(rows, options)).pipe(call);
  try {
    for await (const { events } of call) {
      for (const { records } of events.flatMap((event) => event.merges ?? [])) {
        for (let at = 0; at < records.length; at += 32) {
          const [left, right, height, size] = [0, 8, 16, 24].map((n) => records.readDoubleLE(at + n));
          yield { left, right, height, size };
        }
      }
    }
  } finally {
    call.cancel();
  }
}

const [file, address = "127.0.0.1:50051"] = process.argv.slice(2);
const rows = JSON.parse(readFileSync(file, "utf8"));
const definition = loadSync(fileURLToPath(PROTO), { defaults: true, longs: Number });
const { ClusteringService } = grpc.loadPackageDefinition(definition).agglo.v1;
const client = new ClusteringService(address, grpc.credentials.createInsecure(), {
  "grpc.enable_http_proxy": 0,
});
try {
  for await (const merge of merges(client, rows, { method: "ward" })) {
    console.log(JSON.stringify(merge));
  }
  console.log(JSON.stringify({ labels: await labels(client, rows, 3) }));
} catch (error) {
  console.error(error.message);
  process.exitCode = 1;
} finally {
  client.close();
}
