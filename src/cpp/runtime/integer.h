//@ limits
template <class Lane> struct limits {
    static const Lane most = Lane(bits_of<Lane>(-1) >> std::is_signed<Lane>::value), least = Lane(~most);
};
//@ saturated
template <class To, class From> To saturated(From x) {
    if (x < From(0)) return long(x) < long(limits<To>::least) ? To(limits<To>::least) : To(x);
    return ulong(x) > ulong(limits<To>::most) ? To(limits<To>::most) : To(x);
}
//@ high_product
template <class Lane> Lane high_product(Lane a, Lane b) {
    typedef integer<8, std::is_signed<Lane>::value> Wide;
    if (sizeof a < 8) return Wide(a) * Wide(b) >> 8 * sizeof a % 64;
    const ulong a0 = uint(a), a1 = ulong(a) >> 32, b0 = uint(b), b1 = ulong(b) >> 32;
    const ulong middle = a1 * b0 + (a0 * b0 >> 32), other = a0 * b1 + uint(middle);
    return a1 * b1 + (middle >> 32) + (other >> 32) - (a < Lane(0) ? b : 0) - (b < Lane(0) ? a : 0);
}
//@ saturated_mad
template <class Lane> Lane saturated_mad(Lane a, Lane b, Lane c) {
    typedef bits_of<Lane> Bits;
    const Bits low = ulong(a) * ulong(b) + ulong(c);
    const Lane high = Bits(high_product(a, b)) + (low < Bits(c)) - (c < Lane(0));
    if (high == Lane(-(Lane(low) < Lane(0)))) return low;
    return high < Lane(0) ? Lane(limits<Lane>::least) : Lane(limits<Lane>::most);
}
//@ promoted
template <class... Args> using promoted = decltype(+number<Args...>());
//@ min
OCL_LANEWISE(min, number, Lane, (Lane a, Lane b), a != a || b < a ? b : a)
//@ max
OCL_LANEWISE(max, number, Lane, (Lane a, Lane b), a != a || a < b ? b : a)
//@ clamp
OCL_LANEWISE(clamp, number, Lane, (Lane x, Lane low, Lane high), min(max(x, low), high))
//@ abs
OCL_LANEWISE(abs, number, bits_of<Lane>, (Lane x), x < Lane(0) ? 0 - bits_of<Lane>(x) : x)
//@ abs_diff
OCL_LANEWISE(abs_diff, number, bits_of<Lane>, (Lane a, Lane b), a < b ? ulong(b) - ulong(a) : ulong(a) - ulong(b))
//@ add_sat
OCL_LANEWISE(add_sat, number, Lane, (Lane a, Lane b),
    b < Lane(0) ? max(a, Lane(limits<Lane>::least - b)) + b : min(a, Lane(limits<Lane>::most - b)) + b)
//@ sub_sat
OCL_LANEWISE(sub_sat, number, Lane, (Lane a, Lane b),
    b < Lane(0) ? min(a, Lane(limits<Lane>::most + b)) - b : max(a, Lane(limits<Lane>::least + b)) - b)
//@ hadd
OCL_LANEWISE(hadd, number, Lane, (Lane a, Lane b), (a >> 1) + (b >> 1) + (a & b & 1))
//@ rhadd
OCL_LANEWISE(rhadd, number, Lane, (Lane a, Lane b), (a >> 1) + (b >> 1) + ((a | b) & 1))
//@ mul_hi
OCL_LANEWISE(mul_hi, number, Lane, (Lane a, Lane b), high_product(a, b))
//@ mad_hi
OCL_LANEWISE(mad_hi, number, Lane, (Lane a, Lane b, Lane c), ulong(high_product(a, b)) + ulong(c))
//@ mad_sat
OCL_LANEWISE(mad_sat, number, Lane, (Lane a, Lane b, Lane c), saturated_mad(a, b, c))
//@ mul24
OCL_LANEWISE(mul24, promoted, Lane, (Lane a, Lane b), uint(a) * uint(b))
//@ mad24
OCL_LANEWISE(mad24, promoted, Lane, (Lane a, Lane b, Lane c), uint(a) * uint(b) + uint(c))
//@ rotate
OCL_LANEWISE(rotate, number, Lane, (Lane x, Lane by),
    ulong(bits_of<Lane>(x)) << (by & (8 * sizeof x - 1)) | bits_of<Lane>(x) >> ((0 - ulong(by)) & (8 * sizeof x - 1)))
//@ clz
OCL_LANEWISE(clz, number, Lane, (Lane x), x ? __builtin_clzl(bits_of<Lane>(x)) - (64 - 8 * sizeof x) : 8 * sizeof x)
//@ ctz
OCL_LANEWISE(ctz, number, Lane, (Lane x), x ? __builtin_ctzl(bits_of<Lane>(x)) : 8 * sizeof x)
//@ popcount
OCL_LANEWISE(popcount, number, Lane, (Lane x), __builtin_popcountl(bits_of<Lane>(x)))
//@ bitselect
OCL_LANEWISE(bitselect, number, Lane, (Lane a, Lane b, Lane mask), reinterpret<Lane>(bits_of<Lane>(
    (reinterpret<bits_of<Lane>>(a) & ~reinterpret<bits_of<Lane>>(mask)) | (reinterpret<bits_of<Lane>>(b) & reinterpret<bits_of<Lane>>(mask)))))
//@ upsample
struct upsample_lane {
    template <class Lane, class Low> static integer<2 * sizeof(Lane), std::is_signed<Lane>::value> of(Lane high, Low low) {
        return ulong(high) << 8 * sizeof high | bits_of<Lane>(low);
    }
};
template <class High, class Low> auto upsample(High high, Low low) { return lanewise<upsample_lane>(high, low); }
//@ any
template <class Type> int any(Type x) {
    int found = 0;
    for (int i = 0; i < shape<Type>::lanes; i++) {
#pragma HLS unroll
        found |= lane(x, i) >> (8 * sizeof(lane_of<Type>) - 1) & 1;
    }
    return found;
}
//@ all
template <class Type> int all(Type x) { return !any(Type(~x)); }
