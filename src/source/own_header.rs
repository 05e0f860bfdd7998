//! The frames around the code that hlsport supplies with a port. A fingerprint shows an edit.

use std::ops::Range;

use bstr::ByteSlice;

/// The comments before and after the code.
pub struct Frame {
    opening: &'static str,
    closing: &'static str,
}

/// Around the header of a port to C++.
pub const HEADER: Frame = Frame {
    opening: "// Written by hlsport: the parts of OpenCL C that this port uses. Fingerprint ",
    closing: "// End of hlsport's header.",
};

/// Around the helpers of a port from C++.
pub const HELPERS: Frame = Frame {
    opening: "// Written by hlsport: the parts of the HLS library that this port uses. Fingerprint ",
    closing: "// End of hlsport's helpers.",
};

/// What a port to C++ says above its namespace, and the way back removes.
pub const NAMESPACE_COMMENT: &str =
    "// In here OpenCL's built-in functions, and the names below, hide those of the C library.";

/// FNV-1a, which stays the same from one version of hlsport to the next. Line ends do not count.
fn fingerprint(body: &[u8]) -> u64 {
    let bytes = body.iter().filter(|&&byte| byte != b'\r');
    bytes.fold(0xcbf2_9ce4_8422_2325, |hash, &byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3))
}

impl Frame {
    pub fn around(&self, body: &str) -> String {
        format!("{}{:016x}\n{body}{}\n", self.opening, fingerprint(body.as_bytes()), self.closing)
    }

    /// The bytes of `text` that are inside this frame, if nobody has edited them.
    pub fn intact_body(&self, text: &[u8]) -> Option<Range<usize>> {
        let (stated, rest) = text[text.find(self.opening)? + self.opening.len()..].split_once_str("\n")?;
        let (start, length) = (text.len() - rest.len(), rest.find(self.closing)?);
        (stated.trim() == format!("{:016x}", fingerprint(&rest[..length])).as_bytes())
            .then_some(start..start + length)
    }
}
