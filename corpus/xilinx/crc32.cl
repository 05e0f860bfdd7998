// The CRC-32 of each packet in a buffer, in three kernels that are joined by pipes.

#define POLYNOMIAL 0xEDB88320u

pipe uchar octets __attribute__((xcl_reqd_pipe_depth(64)));
pipe uint checksums __attribute__((xcl_reqd_pipe_depth(16)));

kernel __attribute__((reqd_work_group_size(1, 1, 1)))
void receive(global uchar *data, int bytes)
{
    __attribute__((xcl_pipeline_loop(1)))
    for (int i = 0; i < bytes; i++)
        write_pipe_block(octets, &data[i]);
}

kernel __attribute__((reqd_work_group_size(1, 1, 1)))
void checksum(int packets, int packet_bytes)
{
    for (int packet = 0; packet < packets; packet++) {
        uint crc = ~0u;

        __attribute__((xcl_pipeline_loop(1)))
        for (int i = 0; i < packet_bytes; i++) {
            uchar octet;
            read_pipe_block(octets, &octet);
            crc ^= octet;

            __attribute__((opencl_unroll_hint))
            for (int bit = 0; bit < 8; bit++)
                crc = (crc >> 1) ^ ((crc & 1) ? POLYNOMIAL : 0);
        }

        crc = ~crc;
        write_pipe_block(checksums, &crc);
    }
}

kernel __attribute__((reqd_work_group_size(1, 1, 1)))
void report(global uint *crcs, int packets)
{
    __attribute__((xcl_pipeline_loop(1)))
    for (int packet = 0; packet < packets; packet++)
        read_pipe_block(checksums, crcs + packet);
}
