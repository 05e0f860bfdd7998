//! The frame around the header that hlsport writes for a C++ port. Its fingerprint shows an edit.

use std::ops::Range;

use bstr::ByteSlice;

const OPENING: &str = "// Written by hlsport: the parts of OpenCL C that this port uses. Fingerprint ";
const CLOSING: &str = "// End of hlsport's header.";

/// FNV-1a, which stays the same from one version of hlsport to the next. Line ends do not count.
fn fingerprint(body: &[u8]) -> u64 {
    let bytes = body.iter().filter(|&&byte| byte != b'\r');
    bytes.fold(0xcbf2_9ce4_8422_2325, |hash, &byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3))
}

pub fn framed(body: &str) -> String {
    format!("{OPENING}{:016x}\n{body}{CLOSING}\n", fingerprint(body.as_bytes()))
}

/// The bytes of `text` that are the body of such a header, if nobody has edited it.
pub fn intact_body(text: &[u8]) -> Option<Range<usize>> {
    let (stated, rest) = text[text.find(OPENING)? + OPENING.len()..].split_once_str("\n")?;
    let (start, length) = (text.len() - rest.len(), rest.find(CLOSING)?);
    (stated.trim() == format!("{:016x}", fingerprint(&rest[..length])).as_bytes())
        .then_some(start..start + length)
}
