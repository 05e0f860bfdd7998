//! How far apart two results are.

use hlsport::launch::Number;
use hlsport::sema::Scalar;

/// The number of representable values from one element to the other. All NaNs are alike. Only equal
/// integers are near, and the two zeros are one step apart.
pub fn ulps_apart(element: Scalar, ours: &[u8], theirs: &[u8]) -> u64 {
    if ours == theirs {
        return 0;
    }
    let is_nan = |bytes| Number::from_bytes(bytes, element).as_f64().is_nan();
    if !element.is_float() || is_nan(ours) || is_nan(theirs) {
        return if is_nan(ours) && is_nan(theirs) { 0 } else { u64::MAX };
    }
    let rank = |bytes| {
        let Number::Integer(bits) = Number::from_bytes(bytes, Scalar::ULong) else { unreachable!() };
        let sign = 1 << (element.bits() - 1);
        if bits & sign == 0 { bits } else { sign - bits - 1 }
    };
    rank(ours).abs_diff(rank(theirs)) as u64
}
