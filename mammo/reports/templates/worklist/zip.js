// An uncompressed zip archive, since browsers block a page's second download.

const CRC_TABLE = Uint32Array.from({ length: 256 }, (_, value) => {
  for (let bit = 0; bit < 8; bit++) value = value & 1 ? 0xedb88320 ^ (value >>> 1) : value >>> 1;
  return value;
});

const crc32 = (bytes) =>
  ~bytes.reduce((crc, byte) => CRC_TABLE[(crc ^ byte) & 255] ^ (crc >>> 8), ~0);

// Little-endian fields of two and four bytes.
const short = (value) => [value & 255, (value >>> 8) & 255];
const long = (value) => [...short(value), ...short(value >>> 16)];
const packed = (...fields) => Uint8Array.from(fields.flat());

function zipArchive(textByName, now) {
  const time = (now.getHours() << 11) | (now.getMinutes() << 5) | (now.getSeconds() >> 1);
  const date = ((now.getFullYear() - 1980) << 9) | ((now.getMonth() + 1) << 5) | now.getDate();
  const [version, noFlags, stored, empty] = [short(20), short(0), short(0), short(0)];
  const encoder = new TextEncoder();
  const entries = [];
  const directory = [];
  let offset = 0;
  for (const [fileName, text] of Object.entries(textByName)) {
    const name = [...encoder.encode(fileName)];
    const content = encoder.encode(text);
    const size = long(content.length);
    const facts = [version, noFlags, stored, short(time), short(date), long(crc32(content))]
      .concat([size, size, short(name.length), empty])
      .flat();
    const header = packed(long(0x04034b50), facts, name);
    entries.push(header, content);
    // After the facts: no comment, first disk, no internal or external attributes.
    directory.push(
      packed(long(0x02014b50), version, facts, empty, empty, empty, long(0), long(offset), name),
    );
    offset += header.length + content.length;
  }
  const count = short(directory.length);
  const directorySize = long(new Blob(directory).size);
  const end = packed(long(0x06054b50), empty, empty, count, count, directorySize, long(offset), empty);
  return new Blob([...entries, ...directory, end], { type: "application/zip" });
}
