/* A shift register. Position 0 holds the newest element. */
#ifndef __HLSPORT_AP_SHIFT_REG_H
#define __HLSPORT_AP_SHIFT_REG_H
template <class Element, unsigned Depth = 32> class ap_shift_reg {
    Element stages[Depth];

public:
    ap_shift_reg() {}
    ap_shift_reg(const char *) {}

    Element read(unsigned position = Depth - 1) const {
        __hlsport_assert(position < Depth, "a read beyond the depth of an `ap_shift_reg`");
        return stages[position];
    }

    // Gives what was at `position` before the shift.
    Element shift(Element newest, unsigned position = Depth - 1, bool is_enabled = true) {
        Element tapped = read(position);
        if (is_enabled) {
            for (int i = Depth - 1; i > 0; i--) stages[i] = stages[i - 1];
            stages[0] = newest;
        }
        return tapped;
    }
};
#endif
