#include "textflag.h"

// Between these two, SI points to a block, and DI to its place in the strip.
#define EACH_BLOCK \
	MOVQ strip+0(FP), R8; \
	MOVQ weights+8(FP), R9; \
	MOVQ rows+24(FP), R10; \
row: \
	MOVQ R8, DI; \
	MOVQ R9, SI; \
	MOVQ blocks+32(FP), CX; \
block:

// The row's next strip is fetched meanwhile.
#define END_BLOCK(count, bytes) \
	PREFETCHT1 (256/count*bytes)(SI); \
	ADDQ $bytes, SI; \
	ADDQ $(4*count), DI; \
	DECQ CX; \
	JNE  block; \
	ADDQ $1024, R8; \
	ADDQ stride+16(FP), R9; \
	DECQ R10; \
	JNE  row; \
	VZEROUPPER; \
	RET

// Fills the 32-bit lanes of y, whose lower half is x.
#define FILL(value, x, y) \
	MOVL         $value, AX; \
	VMOVD        AX, x; \
	VPBROADCASTD x, y

// Fills y with the float16 at from.
#define SCALE(from, x, y) \
	VPBROADCASTW from, x; \
	VCVTPH2PS    x, y

// Stores the 8 integers in y, times scale.
#define SCALED(y, scale, to) \
	VCVTDQ2PS y, y; \
	VMULPS    scale, y, y; \
	VMOVUPS   y, to

TEXT ·expandF32(SB), NOSPLIT, $0-40
	EACH_BLOCK
	VMOVUPS (SI), Y0
	VMOVUPS Y0, (DI)
	END_BLOCK(8, 32)

TEXT ·expandF16(SB), NOSPLIT, $0-40
	EACH_BLOCK
	VCVTPH2PS (SI), Y0
	VMOVUPS   Y0, (DI)
	END_BLOCK(8, 16)

TEXT ·expandBF16(SB), NOSPLIT, $0-40
	EACH_BLOCK
	VPMOVZXWD (SI), Y0
	VPSLLD    $16, Y0, Y0
	VMOVUPS   Y0, (DI)
	END_BLOCK(8, 16)

#define SIGNED(from, scale, to) \
	VPMOVSXBD from, Y0; \
	SCALED(Y0, scale, to)

// Q8_0: a scale, and 32 signed bytes.
TEXT ·expandQ8(SB), NOSPLIT, $0-40
	EACH_BLOCK
	SCALE((SI), X8, Y8)
	SIGNED(2(SI), Y8, (DI))
	SIGNED(10(SI), Y8, 32(DI))
	SIGNED(18(SI), Y8, 64(DI))
	SIGNED(26(SI), Y8, 96(DI))
	END_BLOCK(32, 34)

// Splits 8 bytes into their low nibbles, in Y0, and their high ones, in Y1. Y15 holds 15.
#define NIBBLES(from) \
	VPMOVZXBD from, Y0; \
	VPSRLD    $4, Y0, Y1; \
	VPAND     Y15, Y0, Y0

#define Q4(i) \
	NIBBLES((2+i)(SI)); \
	VPSUBD Y14, Y0, Y0; \
	VPSUBD Y14, Y1, Y1; \
	SCALED(Y0, Y8, (4*i)(DI)); \
	SCALED(Y1, Y8, (64+4*i)(DI))

// Q4_0: a scale, and 16 bytes. Their low nibbles come first, and 8 stands for zero.
TEXT ·expandQ4(SB), NOSPLIT, $0-40
	FILL(15, X15, Y15)
	FILL(8, X14, Y14)
	EACH_BLOCK
	SCALE((SI), X8, Y8)
	Q4(0)
	Q4(8)
	END_BLOCK(32, 18)

// Stores at to the eight 6-bit numbers of Q4_K, times the float16 at scale. The first four are the
// low bits of the bytes at packed. The others have their high bits there, and their low bits in BX.
#define SIXES(packed, scale, to) \
	MOVL      packed, AX; \
	MOVL      AX, DX; \
	ANDL      $0x3f3f3f3f, AX; \
	SHRL      $2, DX; \
	ANDL      $0x30303030, DX; \
	ANDL      $0x0f0f0f0f, BX; \
	ORL       BX, DX; \
	SHLQ      $32, DX; \
	ORQ       DX, AX; \
	VMOVQ     AX, X0; \
	VPMOVZXBD X0, Y0; \
	SCALE(scale, X8, Y8); \
	SCALED(Y0, Y8, to)

#define Q4K_EIGHT(pair, i) \
	NIBBLES((16+32*pair+i)(SI)); \
	VCVTDQ2PS   Y0, Y0; \
	VCVTDQ2PS   Y1, Y1; \
	VFMSUB213PS Y9, Y8, Y0; \
	VFMSUB213PS Y11, Y10, Y1; \
	VMOVUPS     Y0, (256*pair+4*i)(DI); \
	VMOVUPS     Y1, (256*pair+128+4*i)(DI)

#define Q4K_PAIR(pair) \
	VBROADCASTSS (8*pair)(SP), Y8; \
	VBROADCASTSS (8*pair+32)(SP), Y9; \
	VBROADCASTSS (8*pair+4)(SP), Y10; \
	VBROADCASTSS (8*pair+36)(SP), Y11; \
	Q4K_EIGHT(pair, 0); \
	Q4K_EIGHT(pair, 8); \
	Q4K_EIGHT(pair, 16); \
	Q4K_EIGHT(pair, 24)

// Q4_K: eight groups of 32 nibbles, each group with a scale and an offset. Two groups share 32 bytes.
TEXT ·expandQ4K(SB), NOSPLIT, $64-40
	FILL(15, X15, Y15)
	EACH_BLOCK
	MOVL 12(SI), BX
	SIXES(4(SI), (SI), (SP))
	MOVL 12(SI), BX
	SHRL $4, BX
	SIXES(8(SI), 2(SI), 32(SP))
	Q4K_PAIR(0)
	Q4K_PAIR(1)
	Q4K_PAIR(2)
	Q4K_PAIR(3)
	END_BLOCK(256, 144)

// Stores 16 signed bytes of x as group i of Q6_K.
#define Q6K_GROUP(x, i) \
	VBROADCASTSS (4*(i))(SP), Y8; \
	SIGNED(x, Y8, (64*(i))(DI)); \
	VPSRLDQ      $8, x, x; \
	SIGNED(x, Y8, (64*(i)+32)(DI))

// Joins the low nibbles of low's bytes to bits 4 and 5 of Y5's, as groups i and i+1. 32 stands for zero.
#define Q6K_JOIN(low, i) \
	VPAND        Y15, low, Y6; \
	VPAND        Y14, Y5, Y5; \
	VPOR         Y5, Y6, Y6; \
	VPSUBB       Y13, Y6, Y6; \
	VEXTRACTI128 $1, Y6, X7; \
	Q6K_GROUP(X6, i); \
	Q6K_GROUP(X7, i+1)

#define Q6K_HALF(half) \
	VMOVDQU (64*half)(SI), Y2; \
	VMOVDQU (64*half+32)(SI), Y3; \
	VMOVDQU (128+32*half)(SI), Y4; \
	VPSLLW  $4, Y4, Y5; \
	Q6K_JOIN(Y2, 8*half); \
	VPSLLW  $2, Y4, Y5; \
	Q6K_JOIN(Y3, 8*half+2); \
	VPSRLW  $4, Y2, Y2; \
	VMOVDQU Y4, Y5; \
	Q6K_JOIN(Y2, 8*half+4); \
	VPSRLW  $4, Y3, Y3; \
	VPSRLW  $2, Y4, Y5; \
	Q6K_JOIN(Y3, 8*half+6)

// Q6_K: 128 bytes of low nibbles, 64 of high bits, a signed scale for each group of 16, and their scale.
TEXT ·expandQ6K(SB), NOSPLIT, $64-40
	FILL(0x0f0f0f0f, X15, Y15)
	FILL(0x30303030, X14, Y14)
	FILL(0x20202020, X13, Y13)
	EACH_BLOCK
	SCALE(208(SI), X8, Y8)
	SIGNED(192(SI), Y8, (SP))
	SIGNED(200(SI), Y8, 32(SP))
	Q6K_HALF(0)
	Q6K_HALF(1)
	END_BLOCK(256, 210)
