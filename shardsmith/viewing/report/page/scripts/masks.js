// Shows one class of a mask alone. A mask is a PNG with a palette, so only its table of opacities need change.

const CHOSEN_OPACITY = 190;

function crc32(bytes) {
  let crc = ~0;
  for (const byte of bytes) {
    crc ^= byte;
    for (let bit = 0; bit < 8; bit++) crc = (crc >>> 1) ^ (crc & 1 ? 0xedb88320 : 0);
  }
  return ~crc >>> 0;
}

function withOnlyEntry(address, entry) {
  const [head, base64] = address.split(",");
  const bytes = bytesOf(base64);
  const view = new DataView(bytes.buffer);
  // After the signature, each chunk is its length, its type, its data and a checksum.
  let start = 8;
  while (String.fromCharCode(...bytes.subarray(start + 4, start + 8)) !== "tRNS") start += view.getUint32(start) + 12;
  const end = start + 8 + view.getUint32(start);
  bytes.fill(0, start + 8, end)[start + 8 + entry] = CHOSEN_OPACITY;
  view.setUint32(end, crc32(bytes.subarray(start + 4, end)));
  return `${head},${btoa(Array.from(bytes, (byte) => String.fromCharCode(byte)).join(""))}`;
}
