//@ work_item FOR_EACH_WORK_GROUP FOR_EACH_WORK_ITEM
// The size of an NDRange, and the work-item that is running.
struct work_item {
    uint global[3], local[3], dimensions, unit[3], offset[3], group[3], id[3];

    uint work_dim() const { return dimensions; }
    size_t global_size(uint axis) const { return axis < 3 ? global[axis] : 1; }
    size_t local_size(uint axis) const { return axis < 3 ? local[axis] : 1; }
    size_t num_groups(uint axis) const { return axis < 3 ? global[axis] / local[axis] : 1; }
    size_t global_offset(uint axis) const { return axis < 3 ? offset[axis] : 0; }
    size_t group_id(uint axis) const { return axis < 3 ? group[axis] : 0; }
    size_t local_id(uint axis) const { return axis < 3 ? id[axis] : 0; }
    size_t global_id(uint axis) const { return axis < 3 ? offset[axis] + group[axis] * local[axis] + id[axis] : 0; }
    size_t compute_id(uint axis) const { return axis < 3 ? unit[axis] : 0; }
    uint group_size() const { return local[0] * local[1] * local[2]; }
    uint index() const { return (id[2] * local[1] + id[1]) * local[0] + id[0]; }
    bool is_first() const { return index() == 0; }
};
#define OCL_EACH_GROUP(item, axis) for (item.group[axis] = 0; item.group[axis] < item.num_groups(axis); item.group[axis]++)
#define OCL_EACH_ITEM(item, axis) for (item.id[axis] = 0; item.id[axis] < item.local[axis]; item.id[axis]++)
#define FOR_EACH_WORK_GROUP(item) OCL_EACH_GROUP(item, 2) OCL_EACH_GROUP(item, 1) OCL_EACH_GROUP(item, 0)
#define FOR_EACH_WORK_ITEM(item) OCL_EACH_ITEM(item, 2) OCL_EACH_ITEM(item, 1) OCL_EACH_ITEM(item, 0)
//@ MAX_WORK_GROUP_SIZE
// For kernels that keep variables across a barrier and declare no group size.
#ifndef MAX_WORK_GROUP_SIZE
#define MAX_WORK_GROUP_SIZE 1024
#endif
//@ LOCAL_ARGUMENT_BYTES
// The memory behind a `__local` argument that declares no size.
#ifndef LOCAL_ARGUMENT_BYTES
#define LOCAL_ARGUMENT_BYTES 16384
#endif
//@ per_item
template <class Type> void assign(Type &to, const Type &from) { to = from; }
template <class Type, size_t Count> void assign(Type (&to)[Count], const Type (&from)[Count]) {
    for (size_t i = 0; i < Count; i++) assign(to[i], from[i]);
}
// A private variable that lives across a barrier: one copy for each work-item.
template <class Type, uint Items> struct per_item {
    typedef std::remove_cv_t<Type> Value;
    Value values[Items];
    Value &operator[](const work_item &item) { return values[item.index()]; }
    // g++ binds no reference to an address that is made of a `restrict` pointer.
    Value &set(const work_item &item, std::conditional_t<std::is_pointer<Value>::value, Value, const Value &> value) {
        assign(values[item.index()], value);
        return values[item.index()];
    }
};
//@ item_mask
// The work-items that have jumped past a barrier, and the place at which each waits for the others.
template <uint Items> struct item_mask {
    ushort waits_at[Items];
    uint running;
    explicit item_mask(const work_item &group) : running(group.group_size()) {
        for (uint i = 0; i < running; i++) waits_at[i] = 0;
    }
    bool is_waiting(const work_item &item) const { return waits_at[item.index()] != 0; }
    bool all_wait() const { return running == 0; }
    void wait_at(const work_item &item, ushort place) { waits_at[item.index()] = place, running--; }
    void reach(const work_item &group, ushort place) {
        for (uint i = 0; i < group.group_size(); i++) {
            if (waits_at[i] == place) waits_at[i] = 0, running++;
        }
    }
};
