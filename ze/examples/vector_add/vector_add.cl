// After a change, make vector_add.spv again:
//   ocloc compile -spv_only -device pvc -output_no_suffix -file vector_add.cl

kernel void vector_add(global const float *a, global const float *b, global float *sum) {
    size_t i = get_global_id(0);
    sum[i] = a[i] + b[i];
}
