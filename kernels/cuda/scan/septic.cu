// Running sums of points of the septic curve.

#include "scan/scan.cuh"
#include "septic/curve.cuh"

namespace provium::scan {

struct PointSum {
    using Value = septic::Point;
    static INLINE Value identity() { return {}; }
    static INLINE Value combine(const Value& a, const Value& b) { return a + b; }
};

}  // namespace provium::scan

PROVIUM_SCAN(septic_sum, provium::scan::PointSum)
