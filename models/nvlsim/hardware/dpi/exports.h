// The C side of nvlsim_dpi_pkg.sv, which describes each function. A vector is 32-bit words, the lowest first.
#pragma once

#include <cstdint>

extern "C" {

std::uint32_t nvlsim_crc(std::uint32_t remainder, const std::uint32_t* flit);
void nvlsim_scramble(std::uint64_t* state, std::uint32_t* flit);
void nvlsim_rs_encode(const std::uint32_t* flits, std::uint32_t* codeword);
int nvlsim_rs_decode(const std::uint32_t* codeword, std::uint32_t* flits);
void nvlsim_ecc_encode(const std::uint32_t* flit, std::uint32_t* words);
int nvlsim_ecc_decode(const std::uint32_t* words, std::uint32_t* flit);

void* nvlsim_partner_open(const char* settings, std::uint32_t seed);
void nvlsim_partner_close(void* partner);
std::uint8_t nvlsim_partner_write(void* partner, std::uint16_t tag, int bytes, const std::uint32_t* data);
std::uint8_t nvlsim_partner_read(void* partner, std::uint16_t* tag, int* bytes, std::uint32_t* data);
void nvlsim_partner_transmit(void* partner, std::uint8_t* sync, std::uint8_t* valid, std::uint8_t* header,
                             int* length, std::uint32_t* flit);
void nvlsim_partner_receive(void* partner, std::uint8_t sync, std::uint8_t valid, std::uint8_t header,
                            const std::uint32_t* flit);
void nvlsim_partner_set_errors(void* partner, double to_design, double from_design);
void nvlsim_partner_set_up(void* partner, std::uint8_t up);
const char* nvlsim_partner_broken_rule(void* partner);
const char* nvlsim_partner_test_points(void* partner);
}
