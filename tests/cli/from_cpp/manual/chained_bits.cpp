// line 4: whose value changes the same object
struct Flags { unsigned first : 3, second : 5; };
extern "C" void clear(Flags *flags) {
    flags->first = flags->second = 0;
}
