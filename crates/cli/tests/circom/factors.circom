pragma circom 2.0.0;

// Constrains `value` to `n` bits.
template Fits(n) {
    signal input value;
    signal bits[n];
    var sum = 0;
    for (var i = 0; i < n; i++) {
        bits[i] <-- (value >> i) & 1;
        bits[i] * (bits[i] - 1) === 0;
        sum += bits[i] * 2 ** i;
    }
    sum === value;
}

// Two secret factors of four bits, and their public product. The range checks make the domain 16,
// which is long enough for BLS12-381's roots of unity in snarkjs and in arkworks to differ.
template Factors() {
    signal input a;
    signal input b;
    signal output product;
    component fits[2];
    fits[0] = Fits(4);
    fits[1] = Fits(4);
    fits[0].value <== a;
    fits[1].value <== b;
    product <== a * b;
}

component main = Factors();
