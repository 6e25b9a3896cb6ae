#include "go_asm.h"
#include "textflag.h"

// Go's assembler lacks AMX, so these spell out its VEX encodings. Tiles go by their numbers.
#define VEX(vvvv, prefix, opcode, modrm) \
	BYTE $0xc4; BYTE $0xe2; BYTE $((15-vvvv)<<3|prefix); BYTE $opcode; BYTE $(modrm)

#define LDTILECFG_AX VEX(0, 0, 0x49, 0)
#define STTILECFG_AX VEX(0, 1, 0x49, 0)
#define TILEZERO(t) VEX(0, 3, 0x49, 0xc0|t<<3)
#define TILELOADD(rows, offset, t) VEX(0, 3, 0x4b, 0x84|t<<3); BYTE $rows; LONG $(offset)
#define TILESTORED(t, rows, offset) VEX(0, 2, 0x4b, 0x84|t<<3); BYTE $rows; LONG $(offset)
#define TDPB(signs, x, w, sum) VEX(w, signs, 0x5e, 0xc0|sum<<3|x)

// Whether the bytes of x, and of w, are signed.
#define UU 0
#define US 1
#define SU 2
#define SS 3

// A tile's rows in memory, as base register and stride register.
#define PARTS 0x08   // (AX)(CX*1)
#define TOKENS 0x13  // (BX)(DX*1)
#define WEIGHTS 0x3e // (SI)(DI*1)

// For 16 of a strip's rows, sums the products of low bytes in tile 0, of a low and a high byte in
// tile 1, and of high bytes in tile 2. It takes 64 numbers at a time, and prefetches as 16 steps would.
#define MULTIPLY(half, next, fetch) \
	MOVQ       tile_weights(R13), SI; \
	MOVQ       tile_x(R13), BX; \
	MOVQ       tile_steps(R13), R10; \
	TILEZERO(0); TILEZERO(1); TILEZERO(2); \
next: \
	TILELOADD(TOKENS, 0, 4); \
	TILELOADD(WEIGHTS, 64*half, 5); \
	TDPB(UU, 4, 5, 0); \
	TILELOADD(WEIGHTS, 64*half+2048, 6); \
	TDPB(US, 4, 6, 1); \
	TILELOADD(TOKENS, 64, 7); \
	TDPB(SU, 7, 5, 1); \
	TDPB(SS, 7, 6, 2); \
	EIGHT_TOKENS(4096*half); \
	MOVQ       R8, R11; \
	ADDQ       R9, R8; \
fetch: \
	PREFETCHT1 (R11); \
	ADDQ       $64, R11; \
	CMPQ       R11, R8; \
	JCS        fetch; \
	ADDQ       $4096, SI; \
	ADDQ       $128, BX; \
	SUBQ       $32, R10; \
	JNE        next

// R12 is the distance to the next tile's tokens.
#define TOKEN(at) PREFETCHT0 (at)(BX)(R12*1); PREFETCHT0 (at+64)(BX)(R12*1)
#define EIGHT_TOKENS(at) \
	TOKEN(at); TOKEN(at+512); TOKEN(at+1024); TOKEN(at+1536); \
	TOKEN(at+2048); TOKEN(at+2560); TOKEN(at+3072); TOKEN(at+3584)

#define SAVE(half) \
	TILESTORED(0, PARTS, 3072*half); \
	TILESTORED(1, PARTS, 3072*half+1024); \
	TILESTORED(2, PARTS, 3072*half+2048)

// Joins the three sums into the int32 that the other kernels get, and scales it as they do.
#define FINISH(half, token) \
	MOVQ         tile_weightScales(R13), SI; \
	VMOVUPS      (64*half)(SI), Z2; \
	MOVQ         tile_xScales(R13), BX; \
	MOVQ         tile_sums(R13), SI; \
	MOVQ         tile_to(R13), R11; \
	XORQ         R10, R10; \
token: \
	VPSLLD       $8, (3072*half+2048)(AX)(R10*1), Z0; \
	VPADDD       (3072*half+1024)(AX)(R10*1), Z0, Z0; \
	VPSLLD       $8, Z0, Z0; \
	VPADDD       (3072*half)(AX)(R10*1), Z0, Z0; \
	VBROADCASTSS (BX), Z1; \
	VCVTDQ2PS    Z0, Z0; \
	VMULPS       Z2, Z0, Z0; \
	VFMADD213PS  (64*half)(SI)(R10*2), Z1, Z0; \
	VMOVUPS      Z0, (64*half)(R11); \
	ADDQ         tile_stride(R13), R11; \
	ADDQ         $4, BX; \
	ADDQ         $64, R10; \
	CMPQ         R10, $1024; \
	JNE          token

TEXT ·tileAMX(SB), NOSPLIT, $0-8
	MOVQ t+0(FP), R13
	MOVQ tile_parts(R13), AX
	MOVQ $64, CX
	MOVQ $512, DX
	MOVQ $128, DI
	MOVQ tile_ahead(R13), R8
	MOVQ tile_pace(R13), R9
	SHLQ $5, R9
	MOVQ tile_nextX(R13), R12
	SUBQ tile_x(R13), R12

	// No product hides the last stores, so their lines are fetched first.
	MOVQ tile_to(R13), SI
	MOVQ $16, R10

fetch:
	PREFETCHT0 (SI)
	PREFETCHT0 64(SI)
	ADDQ       tile_stride(R13), SI
	DECQ       R10
	JNE        fetch
	MULTIPLY(0, next0, fetch0)
	SAVE(0)
	MULTIPLY(1, next1, fetch1)
	FINISH(0, token0)
	SAVE(1)
	FINISH(1, token1)
	MOVQ R8, tile_ahead(R13)
	VZEROUPPER
	RET

TEXT ·swapTileConfig(SB), NOSPLIT, $0-16
	MOVQ old+0(FP), AX
	STTILECFG_AX
	MOVQ config+8(FP), AX
	LDTILECFG_AX
	RET

TEXT ·splitBytes(SB), NOSPLIT, $0-24
	MOVQ       numbers+0(FP), DI
	MOVQ       rows+8(FP), R8
	MOVQ       count+16(FP), CX
	VPTERNLOGD $0xff, Z4, Z4, Z4
	VPSRLW     $8, Z4, Z4

row:
	XORQ BX, BX

part:
	VPANDD    (DI)(BX*2), Z4, Z0
	VPANDD    64(DI)(BX*2), Z4, Z1
	VPSRLW    $8, (DI)(BX*2), Z2
	VPSRLW    $8, 64(DI)(BX*2), Z3
	VPACKUSWB Z1, Z0, Z0
	VPACKUSWB Z3, Z2, Z2
	VMOVUPS   Z0, (DI)(BX*2)
	VMOVUPS   Z2, 64(DI)(BX*2)
	ADDQ      $64, BX
	CMPQ      BX, CX
	JLT       part
	ADDQ      $512, DI
	DECQ      R8
	JNE       row
	VZEROUPPER
	RET
