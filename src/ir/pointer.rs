//! Pointers as 64-bit words: an object's number above a biased byte offset.
//!
//! The bias lets a pointer step before its object and back with plain addition. Object 0 is
//! nothing, so that a null pointer is out of bounds like any other.

pub const OFFSET_BITS: u32 = 44;
pub const OFFSET_MASK: u64 = (1 << OFFSET_BITS) - 1;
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
    (pointer & OFFSET_MASK).wrapping_sub(BIAS) as i64
}

/// Moves a pointer. However far it goes, it stays a pointer to its own object.
#[inline(always)]
pub fn add(pointer: u64, bytes: i64) -> u64 {
    (pointer & !OFFSET_MASK) | (pointer.wrapping_add(bytes as u64) & OFFSET_MASK)
}
