// The lowest `bits` bits of `x`, as a signed number. It is a macro so that constants can use it.
#define AP_SIGNED(x, bits) ((long)((ulong)(x) << (64 - bits)) >> (64 - bits))

// The bits from `high` to `low`, in reverse order if `high` is the lower.
ulong ap_bits(ulong x, int high, int low) {
    if (high < low) return ap_reverse(x >> high, low - high + 1);
    return x >> low & ~0ul >> (63 - high + low);
}

// `x` with those bits set to `value`.
ulong ap_with_bits(ulong x, int high, int low, ulong value) {
    int count = abs(high - low) + 1;
    ulong mask = ~0ul >> (64 - count) << min(high, low);
    if (high < low) value = ap_reverse(value, count);
    return (x & ~mask) | (value << min(high, low) & mask);
}

// The lowest `count` bits of `x`, in reverse order.
ulong ap_reverse(ulong x, int count) {
    #pragma unroll
    for (int step = 0; step < 6; step++) {
        int width = 1 << step;
        ulong mask = ~0ul / ((1ul << width) + 1);
        x = (x >> width & mask) | (x & mask) << width;
    }
    return x >> (64 - count);
}

// Shifts to the left, or to the right for a negative count. All bits can leave.
ulong ap_shift(ulong x, long count, bool is_signed) {
    if (count >= 0) return count < 64 ? x << count : 0;
    if (is_signed) return (long)x >> (count > -64 ? -count : 63);
    return count > -64 ? x >> -count : 0;
}

// How many of the lowest bits are zero.
$T ap_ctz_$T($T x) {
    return popcount(~x & (x - 1));
}

// Drops the lowest `count` bits of `x`, and rounds as $MODE does.
long ap_round_$mode(long x, int count) {
    long tie = 1l << (count - 1);
    return (x + ($BIAS)) >> count;
}

// The whole part of `x` times two to the power of `scale`. Its lowest bit is set if there is a fraction too.
// A huge one keeps its sign and its low bits.
long ap_of_double(double x, int scale) {
    ulong bits = as_ulong(x), absolute = bits & ~0ul >> 1;
    ulong significand = absolute ? (bits & ~0ul >> 12) | 1ul << 52 : 0;
    long distance = (long)(absolute >> 52) + (scale - 1075);
    long up = clamp(distance, 0l, 60l), down = clamp(-distance, 0l, 63l);
    ulong kept = significand >> down | (ulong)((significand & ~(~0ul << down)) != 0);
    ulong whole = (kept << up & ~0ul >> 4) | (ulong)(kept >> (60 - up) != 0) << 60;
    return bits >> 63 ? -whole : whole;
}

// `x`, or zero if it is out of range.
long ap_or_zero(long x, long least, long most) {
    return x < least || x > most ? 0 : x;
}

// The lowest `count` bits of `x` wrap around, and the others saturate. An unsigned number saturates upwards.
long ap_wrap_low_bits(long x, long least, long most, int count) {
    long low = (1l << count) - 1;
    return x >= least && x <= most ? x : ((x < 0 && least < 0 ? least : most) & ~low) | (x & low);
}

// The open requests of a burst port, in a ring.
typedef struct {
    ulong offset[16];
    uint length[16];
    uint first, count;
} ap_requests;

void ap_request(ap_requests *open, ulong offset, uint length) {
    uint last = (open->first + open->count++) % 16;
    open->offset[last] = offset;
    open->length[last] = length;
}

// Where the next element of the oldest request lies.
ulong ap_next_offset(ap_requests *open) {
    uint first = open->first;
    if (--open->length[first] == 0) {
        open->first = (first + 1) % 16;
        open->count--;
    }
    return open->offset[first]++;
}

// An integer of up to $BITS bits, lowest word first. The bits beyond its width repeat its sign.
typedef struct __attribute__((aligned($BYTES))) {
    ulong word[$WORDS];
} $W;

$W $W_of(ulong value, bool is_signed) {
    $W x;
    #pragma unroll
    for (int i = 1; i < $WORDS; i++) x.word[i] = is_signed ? (long)value >> 63 : 0;
    x.word[0] = value;
    return x;
}

$W $W_from_$V($V value, bool is_signed) {
    const int count = sizeof(value) / sizeof(ulong);
    ulong fill = is_signed ? (long)value.word[count - 1] >> 63 : 0;
    $W x;
    #pragma unroll
    for (int i = 0; i < $WORDS; i++) x.word[i] = i < count ? value.word[i % count] : fill;
    return x;
}

// `x` as an integer of `bits` bits holds it.
$W $W_wrap($W x, int bits, bool is_signed) {
    int top = (bits - 1) / 64;
    ulong mask = ~0ul >> (63 - (bits - 1) % 64);
    ulong fill = is_signed ? -(x.word[top] >> (bits - 1) % 64 & 1) : 0;
    #pragma unroll
    for (int i = 0; i < $WORDS; i++) x.word[i] = i < top ? x.word[i] : i == top ? (x.word[i] & mask) | (fill & ~mask) : fill;
    return x;
}

$W $W_$bitwise($W a, $W b) {
    #pragma unroll
    for (int i = 0; i < $WORDS; i++) a.word[i] $OPERATOR= b.word[i];
    return a;
}

$W $W_not($W x) {
    #pragma unroll
    for (int i = 0; i < $WORDS; i++) x.word[i] = ~x.word[i];
    return x;
}

$W $W_add($W a, $W b) {
    ulong carry = 0;
    #pragma unroll
    for (int i = 0; i < $WORDS; i++) {
        ulong sum = a.word[i] + b.word[i];
        a.word[i] = sum + carry;
        carry = (sum < b.word[i]) + (a.word[i] < carry);
    }
    return a;
}

$W $W_subtract($W a, $W b) {
    ulong borrow = 0;
    #pragma unroll
    for (int i = 0; i < $WORDS; i++) {
        ulong difference = a.word[i] - b.word[i], is_less = a.word[i] < b.word[i];
        a.word[i] = difference - borrow;
        borrow = is_less + (difference < borrow);
    }
    return a;
}

$W $W_negate($W x) {
    return $W_subtract($W_of(0, false), x);
}

$W $W_multiply($W a, $W b) {
    $W product = {0};
    #pragma unroll
    for (int i = 0; i < $WORDS; i++) {
        ulong carry = 0;
        #pragma unroll
        for (int j = 0; j < $WORDS - i; j++) {
            ulong low = a.word[i] * b.word[j] + carry;
            carry = mul_hi(a.word[i], b.word[j]) + (low < carry);
            product.word[i + j] += low;
            carry += product.word[i + j] < low;
        }
    }
    return product;
}

// The quotient, rounded towards zero, or else the remainder.
$W $W_divide($W a, $W b, bool is_signed, bool gives_remainder) {
    bool is_a_negative = is_signed && (long)a.word[$WORDS - 1] < 0;
    bool is_b_negative = is_signed && (long)b.word[$WORDS - 1] < 0;
    if (is_a_negative) a = $W_negate(a);
    if (is_b_negative) b = $W_negate(b);
    $W rest = {0};
    for (int i = 0; i < $BITS; i++) {
        bool overflows = rest.word[$WORDS - 1] >> 63;
        rest = $W_shift(rest, 1, false);
        rest.word[0] |= a.word[$WORDS - 1] >> 63;
        a = $W_shift(a, 1, false);
        if (overflows || $W_compare(rest, b, false) >= 0) {
            rest = $W_subtract(rest, b);
            a.word[0] |= 1;
        }
    }
    if (gives_remainder) return is_a_negative ? $W_negate(rest) : rest;
    return is_a_negative != is_b_negative ? $W_negate(a) : a;
}

// Below zero if `a` is less than `b`, and zero if they are equal.
int $W_compare($W a, $W b, bool is_signed) {
    int order = 0;
    a.word[$WORDS - 1] ^= (ulong)is_signed << 63;
    b.word[$WORDS - 1] ^= (ulong)is_signed << 63;
    #pragma unroll
    for (int i = 0; i < $WORDS; i++) order = a.word[i] == b.word[i] ? order : a.word[i] < b.word[i] ? -1 : 1;
    return order;
}

int $W_count_ones($W x) {
    int count = 0;
    #pragma unroll
    for (int i = 0; i < $WORDS; i++) count += popcount(x.word[i]);
    return count;
}

int $W_leading_zeros($W x) {
    int count = 0;
    #pragma unroll
    for (int i = 0; i < $WORDS; i++) count = x.word[i] ? clz(x.word[i]) : count + 64;
    return count;
}

// The same as for a `long`. There is room for all but the top four bits.
$W $W_of_double(double x, int scale) {
    int distance = max((int)(as_ulong(x) >> 52 & 0x7ff) + scale - 1075, 0);
    $W whole = $W_shift($W_of(ap_of_double(fabs(x), scale - distance), false), distance, false);
    whole = $W_wrap(whole, $BITS - 4, false);
    whole.word[$WORDS - 1] |= (ulong)(x != 0 && distance + 53 > $BITS - 4) << 60;
    return signbit(x) ? $W_negate(whole) : whole;
}

// `x` times two to the power of `scale`, from its first `kept` bits. The last of those is set if any after it is.
double $W_to_double($W x, bool is_signed, int kept, int scale) {
    bool is_negative = is_signed && (long)x.word[$WORDS - 1] < 0;
    if (is_negative) x = $W_negate(x);
    int dropped = max($BITS - kept - $W_leading_zeros(x), 0);
    $W top = $W_shift(x, -dropped, false);
    long leading = top.word[0] | ($W_compare($W_shift(top, dropped, false), x, false) != 0);
    return ldexp((double)(is_negative ? -leading : leading), dropped + scale);
}

// Shifts to the left, or to the right for a negative count.
$W $W_shift($W x, long count, bool is_signed) {
    ulong fill = is_signed ? (long)x.word[$WORDS - 1] >> 63 : 0;
    $W shifted;
    #pragma unroll
    for (int i = 0; i < $WORDS; i++) {
        long from = i - (count >> 6);
        ulong upper = from < 0 ? 0 : from < $WORDS ? x.word[from & ($WORDS - 1)] : fill;
        ulong lower = from < 1 ? 0 : from <= $WORDS ? x.word[(from - 1) & ($WORDS - 1)] : fill;
        shifted.word[i] = upper << (count & 63) | lower >> 1 >> (63 - (count & 63));
    }
    return shifted;
}

// The bits from `high` to `low`, in reverse order if `high` is the lower.
$W $W_bits($W x, int high, int low) {
    int count = abs(high - low) + 1;
    x = $W_wrap($W_shift(x, -min(high, low), false), count, false);
    return high < low ? $W_reverse(x, count) : x;
}

// The lowest 64 of them.
ulong $W_low_bits($W x, int high, int low) {
    int count = min((int)abs(high - low) + 1, 64);
    int first = high < low ? low - count + 1 : low;
    ulong bits = x.word[first / 64] >> first % 64;
    if (first % 64 + count > 64) bits |= x.word[first / 64 + 1] << (64 - first % 64);
    return high < low ? ap_reverse(bits, count) : bits & ~0ul >> (64 - count);
}

// `x` with the bits from `high` to `low` set to `value`.
$W $W_with_bits($W x, int high, int low, $W value) {
    int count = abs(high - low) + 1;
    $W mask = $W_shift($W_wrap($W_of(-1, true), count, false), min(high, low), false);
    value = $W_shift(high < low ? $W_reverse(value, count) : value, min(high, low), false);
    #pragma unroll
    for (int i = 0; i < $WORDS; i++) x.word[i] = (x.word[i] & ~mask.word[i]) | (value.word[i] & mask.word[i]);
    return x;
}

// The same for a value of up to 64 bits.
$W $W_with_low_bits($W x, int high, int low, ulong value, bool is_signed) {
    if (high < low || high / 64 != low / 64) return $W_with_bits(x, high, low, $W_of(value, is_signed));
    ulong mask = ~0ul >> (63 - high + low) << low % 64;
    x.word[low / 64] = (x.word[low / 64] & ~mask) | (value << low % 64 & mask);
    return x;
}

// The lowest `count` bits of `x`, in reverse order.
$W $W_reverse($W x, int count) {
    $W reversed;
    #pragma unroll
    for (int i = 0; i < $WORDS; i++) reversed.word[i] = ap_reverse(x.word[$WORDS - 1 - i], 64);
    return $W_shift(reversed, count - $BITS, false);
}
