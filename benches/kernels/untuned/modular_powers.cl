// Squares and multiplies 64-bit integers, with a remainder after each product.
kernel void modular_powers(global const uint *bases, global const uint *exponents, global ulong *powers, ulong modulus) {
    ulong base = bases[get_global_id(0)] % modulus, power = 1;
    for (uint rest = exponents[get_global_id(0)]; rest; rest >>= 1) {
        if (rest & 1) power = power * base % modulus;
        base = base * base % modulus;
    }
    powers[get_global_id(0)] = power;
}
