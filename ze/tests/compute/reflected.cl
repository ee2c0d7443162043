__attribute__((reqd_work_group_size(32, 1, 1)))
__attribute__((intel_reqd_sub_group_size(16)))
kernel void reverse(global const float *from, global float *to, float factor) {
    local float tile[32];
    tile[get_local_id(0)] = from[get_global_id(0)];
    barrier(CLK_LOCAL_MEM_FENCE);
    to[get_global_id(0)] = tile[31 - get_local_id(0)] * factor;
}

kernel void scale(global uint *values, uint factor) {
    values[get_global_id(0)] *= factor;
}
