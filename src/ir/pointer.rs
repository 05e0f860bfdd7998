//! Pointers as 64-bit words: an object's number above a biased byte offset.
//!
//! The bias lets a pointer step before its object and back with plain addition. Object 0 is
//! nothing, so that a null pointer is out of bounds like any other.

const OFFSET_BITS: u32 = 44;
const BIAS: u64 = 1 << (OFFSET_BITS - 1);

/// One more than the highest object number.
pub const OBJECTS: usize = 1 << (64 - OFFSET_BITS);

pub fn to(object: usize) -> u64 {
    ((object as u64) << OFFSET_BITS) + BIAS
}

#[inline(always)]
pub fn object(pointer: u64) -> usize {
    (pointer >> OFFSET_BITS) as usize
}

#[inline(always)]
pub fn offset(pointer: u64) -> i64 {
    (pointer & ((1 << OFFSET_BITS) - 1)).wrapping_sub(BIAS) as i64
}

/// Moves a pointer. However far it goes, it stays a pointer to its own object.
#[inline(always)]
pub fn add(pointer: u64, bytes: i64) -> u64 {
    let low = (1 << OFFSET_BITS) - 1;
    (pointer & !low) | (pointer.wrapping_add(bytes as u64) & low)
}
