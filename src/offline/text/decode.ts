import { isUtf8 } from "node:buffer";
import { StringDecoder } from "node:string_decoder";
import { InputError } from "../saved.ts";

const HEAD_BYTES = 4096;
/** Matched against the first bytes, in hexadecimal. */
const PACKED_FORMATS: [RegExp, string][] = [
  [/^1f8b/, "a gzip file"],
  [/^504b0[35]/, "a zip archive"],
  [/^425a683.314159/, "a bzip2 file"],
  [/^fd377a585a00/, "an xz file"],
  [/^28b52ffd/, "a zstd file"],
  [/^377abcaf271c/, "a 7z archive"],
  [/^.{514}7573746172(?:00|202000)/, "a tar archive"],
];
const OTHER_FORMATS: [RegExp, string][] = [
  [/^7f454c46/, "an ELF program"],
  [/^89504e47/, "a PNG image"],
  [/^ffd8ff/, "a JPEG image"],
  [/^255044462d/, "a PDF document"],
  [/^4c504b5348485248/, "a systemd journal"],
  [/^(?:fffe0000|0000feff)/, "UTF-32"],
];

interface Decoder {
  write(bytes: Buffer): string;
  end(): string;
}

function refuseKnownFormats(head: Buffer, name: string): void {
  const hex = head.toString("hex", 0, 512);
  const packed = PACKED_FORMATS.find(([magic]) => magic.test(hex));
  if (packed) throw new InputError(`${name} is ${packed[1]}, not text: unpack it first`);
  const other = OTHER_FORMATS.find(([magic]) => magic.test(hex));
  if (other) throw new InputError(`${name} is binary (${other[1]}), not text`);
}

/** Without a byte-order mark, UTF-16 shows in the zero that is every other byte of Latin text. */
function utf16Order(head: Buffer): "le" | "be" | undefined {
  if (head[0] === 0xff && head[1] === 0xfe) return "le";
  if (head[0] === 0xfe && head[1] === 0xff) return "be";
  const shareOfZeros = (parity: number): number =>
    (2 * head.filter((byte, index) => byte === 0 && index % 2 === parity).length) / head.length;
  const [even, odd] = [shareOfZeros(0), shareOfZeros(1)];
  if (odd > 0.5 && even < 0.1) return "le";
  return even > 0.5 && odd < 0.1 ? "be" : undefined;
}

function utf16Decoder(order: "le" | "be"): Decoder {
  const decoder = new StringDecoder("utf16le");
  let oddByte = Buffer.alloc(0);
  return {
    write(bytes) {
      const all = Buffer.concat([oddByte, bytes]);
      const whole = all.subarray(0, all.length - (all.length % 2));
      oddByte = all.subarray(whole.length);
      return decoder.write(order === "be" ? whole.swap16() : whole);
    },
    end: () => decoder.end(),
  };
}

/** UTF-8, except for bytes that are not valid in it, which are taken for Latin-1. */
function byteDecoder(): Decoder {
  const decode = (bytes: Buffer): string => bytes.toString(isUtf8(bytes) ? "utf8" : "latin1");
  const decodeMixed = (bytes: Buffer): string =>
    bytes.toString("latin1").replace(/[\x80-\xff]+/g, (run) => decode(Buffer.from(run, "latin1")));
  let held = Buffer.alloc(0);
  return {
    write(bytes) {
      const all = Buffer.concat([held, bytes]);
      // The last character may go on in the next chunk.
      const tail = all.subarray(-3);
      const lead = tail.findLastIndex((byte) => byte >= 0xc0);
      const whole = all.subarray(0, lead === -1 ? all.length : all.length - tail.length + lead);
      held = all.subarray(whole.length);
      return isUtf8(whole) ? whole.toString() : decodeMixed(whole);
    },
    end: () => decode(held),
  };
}

function isBinary(text: string): boolean {
  // A crash can leave a run of zeros in a log, and a shell that reads a program prints a few of its bytes.
  const visible = text.replace(/\0{16,}/g, "");
  const controls = visible.replace(/[\t-\r]|\p{Cc}\[|\P{Cc}/gu, "").length;
  return controls > Math.max(3, visible.length * 0.08) || (text !== "" && visible === "");
}

function open(head: Buffer, name: string): { decoder: Decoder; text: string } {
  refuseKnownFormats(head, name);
  const order = utf16Order(head.subarray(0, HEAD_BYTES));
  const decoder = order ? utf16Decoder(order) : byteDecoder();
  const text = decoder.write(head);
  if (isBinary(text.slice(0, HEAD_BYTES))) throw new InputError(`${name} is binary, not text`);
  return { decoder, text };
}

/** The text of a file in whichever encoding it was saved, piece by piece. */
export async function* decodeText(chunks: AsyncIterable<Buffer>, name: string): AsyncGenerator<string> {
  let head = Buffer.alloc(0);
  let decoder: Decoder | undefined;
  for await (const chunk of chunks) {
    if (decoder) {
      yield decoder.write(chunk);
      continue;
    }
    head = Buffer.concat([head, chunk]);
    if (head.length < HEAD_BYTES) continue;
    const opened = open(head, name);
    decoder = opened.decoder;
    yield opened.text;
  }
  if (!decoder) {
    const opened = open(head, name);
    decoder = opened.decoder;
    yield opened.text;
  }
  yield decoder.end();
}
