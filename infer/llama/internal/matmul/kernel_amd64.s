#include "go_asm.h"
#include "textflag.h"

// A tile keeps two vectors of sums for each token in registers. These apply op to so many tokens.
#define Z4S(op) op(0, Z0, Z1); op(1, Z2, Z3); op(2, Z4, Z5); op(3, Z6, Z7)
#define Z8S(op) Z4S(op); op(4, Z8, Z9); op(5, Z10, Z11); op(6, Z12, Z13); op(7, Z14, Z15)
#define Z12S(op) Z8S(op); op(8, Z16, Z17); op(9, Z18, Z19); op(10, Z20, Z21); op(11, Z22, Z23)
#define Y2S(op) op(0, Y0, Y1); op(1, Y2, Y3)
#define Y4S(op) Y2S(op); op(2, Y4, Y5); op(3, Y6, Y7)
#define Y6S(op) Y4S(op); op(4, Y8, Y9); op(5, Y10, Y11)

// SI is a step's weights, and BX the first token's word. The next tile's tokens, which follow
// these, are fetched from R12, and the weights of the next panel from R8.
#define TILE(tokens, clear, multiply, finish, w0, w1, size) \
	MOVQ       t+0(FP), AX; \
	MOVQ       tile_weights(AX), SI; \
	MOVQ       tile_x(AX), BX; \
	MOVQ       tile_steps(AX), CX; \
	MOVQ       tile_ahead(AX), R8; \
	MOVQ       tile_pace(AX), R9; \
	MOVQ       tile_nextX(AX), R12; \
	tokens(clear); \
	PCALIGN    $64; \
step: \
	VMOVUPS    (SI), w0; \
	VMOVUPS    size(SI), w1; \
	PREFETCHT0 (R12); \
	PREFETCHT1 (R8); \
	PREFETCHT1 (R8)(R9*1); \
	tokens(multiply); \
	ADDQ       $128, SI; \
	ADDQ       $4, BX; \
	ADDQ       $64, R12; \
	LEAQ       (R8)(R9*2), R8; \
	DECQ       CX; \
	JNE        step; \
	MOVQ       R8, tile_ahead(AX); \
	MOVQ       tile_weightScales(AX), SI; \
	VMOVUPS    (SI), w0; \
	VMOVUPS    size(SI), w1; \
	MOVQ       tile_xScales(AX), BX; \
	MOVQ       tile_sums(AX), SI; \
	MOVQ       tile_to(AX), DI; \
	MOVQ       tile_stride(AX), DX; \
	tokens(finish); \
	VZEROUPPER; \
	RET

#define Z_TILE(tokens, multiply, finish) TILE(tokens, Z_CLEAR, multiply, finish, Z24, Z25, 64)
#define Y_TILE(tokens, multiply, finish) TILE(tokens, Y_CLEAR, multiply, finish, Y12, Y13, 32)

#define Z_CLEAR(i, a, b) VPXORD a, a, a; VPXORD b, b, b
#define Y_CLEAR(i, a, b) VPXOR a, a, a; VPXOR b, b, b

#define FUSED(op, word, x, w0, w1, a, b) \
	VBROADCASTSS word, x; \
	op           w0, x, a; \
	op           w1, x, b

#define UNFUSED(word, x, product, w0, w1, a, b) \
	VPBROADCASTD word, x; \
	VPMADDWD     w0, x, product; \
	VPADDD       product, a, a; \
	VPMADDWD     w1, x, product; \
	VPADDD       product, b, b

// A token takes 256 numbers.
#define Z_FLOAT(i, a, b) FUSED(VFMADD231PS, (1024*i)(BX), Z26, Z24, Z25, a, b)
#define Y_FLOAT(i, a, b) FUSED(VFMADD231PS, (1024*i)(BX), Y14, Y12, Y13, a, b)
#define Z_VNNI(i, a, b) FUSED(VPDPWSSD, (512*i)(BX), Z26, Z24, Z25, a, b)
#define Z_SHORT(i, a, b) UNFUSED((512*i)(BX), Z26, Z27, Z24, Z25, a, b)
#define Y_SHORT(i, a, b) UNFUSED((512*i)(BX), Y14, Y15, Y12, Y13, a, b)

#define STORE(a, b, size) \
	VMOVUPS a, (DI); \
	VMOVUPS b, size(DI); \
	ADDQ    DX, DI

#define ADD(i, a, b, size) \
	VADDPS (128*i)(SI), a, a; \
	VADDPS (128*i+size)(SI), b, b; \
	STORE(a, b, size)

#define SCALE(i, a, b, x, w0, w1, size) \
	VBROADCASTSS (4*i)(BX), x; \
	VCVTDQ2PS    a, a; \
	VCVTDQ2PS    b, b; \
	VMULPS       w0, a, a; \
	VMULPS       w1, b, b; \
	VFMADD213PS  (128*i)(SI), x, a; \
	VFMADD213PS  (128*i+size)(SI), x, b; \
	STORE(a, b, size)

#define Z_ADD(i, a, b) ADD(i, a, b, 64)
#define Y_ADD(i, a, b) ADD(i, a, b, 32)
#define Z_SCALE(i, a, b) SCALE(i, a, b, Z26, Z24, Z25, 64)
#define Y_SCALE(i, a, b) SCALE(i, a, b, Y14, Y12, Y13, 32)

TEXT ·tileFloat512x4(SB), NOSPLIT, $0-8
	Z_TILE(Z4S, Z_FLOAT, Z_ADD)

TEXT ·tileFloat512x8(SB), NOSPLIT, $0-8
	Z_TILE(Z8S, Z_FLOAT, Z_ADD)

TEXT ·tileFloat512x12(SB), NOSPLIT, $0-8
	Z_TILE(Z12S, Z_FLOAT, Z_ADD)

TEXT ·tileShort512x4(SB), NOSPLIT, $0-8
	Z_TILE(Z4S, Z_SHORT, Z_SCALE)

TEXT ·tileShort512x8(SB), NOSPLIT, $0-8
	Z_TILE(Z8S, Z_SHORT, Z_SCALE)

TEXT ·tileShort512x12(SB), NOSPLIT, $0-8
	Z_TILE(Z12S, Z_SHORT, Z_SCALE)

TEXT ·tileVNNIx4(SB), NOSPLIT, $0-8
	Z_TILE(Z4S, Z_VNNI, Z_SCALE)

TEXT ·tileVNNIx8(SB), NOSPLIT, $0-8
	Z_TILE(Z8S, Z_VNNI, Z_SCALE)

TEXT ·tileVNNIx12(SB), NOSPLIT, $0-8
	Z_TILE(Z12S, Z_VNNI, Z_SCALE)

TEXT ·tileFloat256x2(SB), NOSPLIT, $0-8
	Y_TILE(Y2S, Y_FLOAT, Y_ADD)

TEXT ·tileFloat256x4(SB), NOSPLIT, $0-8
	Y_TILE(Y4S, Y_FLOAT, Y_ADD)

TEXT ·tileFloat256x6(SB), NOSPLIT, $0-8
	Y_TILE(Y6S, Y_FLOAT, Y_ADD)

TEXT ·tileShort256x2(SB), NOSPLIT, $0-8
	Y_TILE(Y2S, Y_SHORT, Y_SCALE)

TEXT ·tileShort256x4(SB), NOSPLIT, $0-8
	Y_TILE(Y4S, Y_SHORT, Y_SCALE)

TEXT ·tileShort256x6(SB), NOSPLIT, $0-8
	Y_TILE(Y6S, Y_SHORT, Y_SCALE)
