export const ELF_MACHINES = { amd64: 62, "386": 3, arm64: 183, arm: 40, ppc64le: 21, riscv64: 243 } as const;
export type Architecture = keyof typeof ELF_MACHINES;

/** The script that every program made here hands over to. */
export const START_SCRIPT = "/.test/start.sh";

const LOAD_ADDRESS = 0x400000;
const PADDING_OFFSET = 0x0f;
const SHELL_OFFSET = 0x80;
const SCRIPT_OFFSET = 0x90;
const CODE_OFFSET = 0xc0;

function littleEndian(value: number, size: number): number[] {
  return Array.from({ length: size }, (_, index) => Number((BigInt(value) >> BigInt(8 * index)) & 0xffn));
}

// execve("/bin/sh", ["/bin/sh", START_SCRIPT, ...arguments], environment). The kernel leaves argc, argv and the
// environment on the stack, so writing over argc and argv[0] makes the new argv in place.
const X86_64_CODE = [
  [0x48, 0x8b, 0x04, 0x24], // mov rax, [rsp]
  [0x48, 0x8d, 0x54, 0xc4, 0x10], // lea rdx, [rsp + rax*8 + 16]
  [0xbf, ...littleEndian(LOAD_ADDRESS + SHELL_OFFSET, 4)], // mov edi, shell
  [0x48, 0x89, 0x3c, 0x24], // mov [rsp], rdi
  [0xb8, ...littleEndian(LOAD_ADDRESS + SCRIPT_OFFSET, 4)], // mov eax, script
  [0x48, 0x89, 0x44, 0x24, 0x08], // mov [rsp + 8], rax
  [0x48, 0x89, 0xe6], // mov rsi, rsp
  [0xb8, 59, 0, 0, 0, 0x0f, 0x05], // execve
  [0xbf, 127, 0, 0, 0, 0xb8, 60, 0, 0, 0, 0x0f, 0x05], // exit(127)
].flat();

// The same for 32-bit x86.
const I386_CODE = [
  [0x8b, 0x04, 0x24], // mov eax, [esp]
  [0x8d, 0x54, 0x84, 0x08], // lea edx, [esp + eax*4 + 8]
  [0xbb, ...littleEndian(LOAD_ADDRESS + SHELL_OFFSET, 4)], // mov ebx, shell
  [0x89, 0x1c, 0x24], // mov [esp], ebx
  [0xc7, 0x44, 0x24, 0x04, ...littleEndian(LOAD_ADDRESS + SCRIPT_OFFSET, 4)], // mov [esp + 4], script
  [0x89, 0xe1], // mov ecx, esp
  [0xb8, 11, 0, 0, 0, 0xcd, 0x80], // execve
  [0xbb, 127, 0, 0, 0, 0xb8, 1, 0, 0, 0, 0xcd, 0x80], // exit(127)
].flat();

/** The file header and one program header that maps the whole file, readable and executable. */
function headers(architecture: Architecture, fileSize: number): number[] {
  const is64Bit = architecture !== "arm" && architecture !== "386";
  const [headerSize, segmentHeaderSize] = is64Bit ? [64, 56] : [52, 32];
  const u16 = (value: number) => littleEndian(value, 2);
  const u32 = (value: number) => littleEndian(value, 4);
  const word = (value: number) => littleEndian(value, is64Bit ? 8 : 4);
  const segmentFlags = u32(0b101);
  return [
    [0x7f, ...Buffer.from("ELF"), is64Bit ? 2 : 1, 1, 1, ...littleEndian(0, 9)], // class, little-endian, version
    [...u16(2), ...u16(ELF_MACHINES[architecture]), ...u32(1)], // executable, machine, version
    [...word(LOAD_ADDRESS + CODE_OFFSET), ...word(headerSize), ...word(0)], // entry, segments, no sections
    u32(architecture === "arm" ? 0x05000400 : 0), // 32-bit Arm: EABI 5, hard float
    [...u16(headerSize), ...u16(segmentHeaderSize), ...u16(1), ...littleEndian(0, 6)],
    [...u32(1), ...(is64Bit ? segmentFlags : [])], // PT_LOAD
    [0, LOAD_ADDRESS, LOAD_ADDRESS, fileSize, fileSize].flatMap(word),
    [...(is64Bit ? [] : segmentFlags), ...word(0x1000)],
  ].flat();
}

/**
 * A static executable that runs START_SCRIPT. Busybox cannot play this part under any name, since it picks its applet by
 * that name. Only the x86 ones hold working code: a kernel refuses a foreign file by its header alone.
 */
export function elfProgram(architecture: Architecture): Buffer {
  const code = architecture === "386" ? I386_CODE : X86_64_CODE;
  const file = Buffer.alloc(CODE_OFFSET + code.length);
  file.set(headers(architecture, file.length));
  // Busybox's shell reads a file that the kernel refuses as a script. This byte of padding makes that a syntax error.
  file.write("(", PADDING_OFFSET);
  file.write("/bin/sh", SHELL_OFFSET);
  file.write(START_SCRIPT, SCRIPT_OFFSET);
  file.set(code, CODE_OFFSET);
  return file;
}
