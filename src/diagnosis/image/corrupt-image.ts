import type { PlatformNames } from "../names.ts";
import { anyOf, type Wording } from "../startup/wording.ts";

export function pullAgain({ image, node }: PlatformNames): string {
  const command = `crictl rmi ${image.includes(" ") ? "IMAGE" : image}`;
  return `On ${node}, remove the copy with ${command} and delete the pod, so that the image is pulled again. If it comes back, remove the images that share its layers too (crictl rmi --prune), and check the disk: a power cut is the usual reason.`;
}

const damaged = {
  cause: "CorruptImageOnNode",
  summary: ({ image }) => `the node's copy of ${image} is damaged or incomplete`,
  advice: pullAgain,
} satisfies Partial<Wording>;

/** In the words of containerd, CRI-O and Docker. */
export const damagedStore: Wording = {
  ...damaged,
  pattern: anyOf(
    /failed to get reader from content store|content digest sha256:\w{1,64}:? not found|blob not found|blob sha256:\w{1,64} expected at/,
    /missing parent .{0,200}bucket|parent snapshot \S{1,100} does not exist|failed to stat parent|snapshot \S{1,100} does not exist/,
    /snapshots\/\d{1,9}\/(?:fs|work): no such file|target snapshot .{0,100}already exists|failed to rename: rename .{0,300}snapshots/,
    /layer not known|layer does not exist|error (?:creating|recreating) (?:overlay mount|the missing symlinks).{0,300}no such file/,
    /(?:readlink|lstat|stat|open) \S{0,100}\/overlay2?\/\S{0,200}: (?:invalid argument|no such file)(?<!merged.{0,230})/,
    /failed to register layer: .{0,300}(?:no such file|not empty|file exists)|error getting (?:image|layer).{0,200}unexpected end of JSON/,
    /unexpected commit (?:digest|size)|filesystem layer verification failed|wrong diff id|structure needs cleaning/,
    /(?:extract|unpack|register|processing tar).{0,300}(?:invalid tar header|invalid checksum|gzip: invalid header|flate: corrupt)/,
  ),
};

/** What a program says of its own files when a layer was cut short. */
export const truncatedFile: Wording = {
  ...damaged,
  deadly: true,
  pattern: anyOf(
    /\.so[\d.]{0,16}: (?:file too short|cannot read file data)|error while loading shared libraries: .{0,200}(?:file too short|invalid ELF header)/,
    /^exec \S{1,255}: input\/output error|exec user process caused:? "?input\/output error/,
    /bad marshal data|EOFError: marshal data too short|source code (?:string )?cannot contain null bytes/,
  ),
};
