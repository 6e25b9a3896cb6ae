#include "go_asm.h"
#include "textflag.h"

// Both kernels keep two vectors of sums for each of the four queries, in registers 0 to 7.
#define Y_SUMS(op) op(R8, 0, Y0, Y4); op(R9, 4, Y1, Y5); op(R10, 8, Y2, Y6); op(R11, 12, Y3, Y7)
#define Z_SUMS(op) op(R8, 0, Z0, Z4); op(R9, 4, Z1, Z5); op(R10, 8, Z2, Z6); op(R11, 12, Z3, Z7)

#define CLEAR(query, place, a, b) VPXOR a, a, a; VPXOR b, b, b

#define POINTERS \
	MOVQ (AX), R8; \
	MOVQ 8(AX), R9; \
	MOVQ 16(AX), R10; \
	MOVQ 24(AX), R11

// Sets to to the address of the cell i places on.
#define CELL(i, cache, to) \
	MOVLQSX (4*(i))(SI), to; \
	IMULQ   Cache_Stride(cache), to; \
	ADDQ    Cache_Data(cache), to

#define FETCH(i, cache, label) \
	CELL(i, cache, AX); \
	CELL(i+1, cache, DX); \
	XORQ       BX, BX; \
label: \
	PREFETCHT0 (AX)(BX*2); \
	PREFETCHT0 (DX)(BX*2); \
	ADDQ       $32, BX; \
	CMPQ       BX, Cache_Width(cache); \
	JLT        label

#define TWICE(x, u, v, a, b) VFMADD231PS u, x, a; VFMADD231PS v, x, b
#define Y_DOT(query, place, a, b) VMOVUPS (query)(BX*4), Y10; TWICE(Y10, Y8, Y9, a, b)
#define Z_DOT(query, place, a, b) VMOVUPS (query)(BX*4), Z10; TWICE(Z10, Z8, Z9, a, b)

#define FOLD(z, y) VEXTRACTF64X4 $1, z, Y8; VADDPS Y8, y, y
#define Z_FOLD \
	FOLD(Z0, Y0); FOLD(Z1, Y1); FOLD(Z2, Y2); FOLD(Z3, Y3); \
	FOLD(Z4, Y4); FOLD(Z5, Y5); FOLD(Z6, Y6); FOLD(Z7, Y7)

// Leaves four partial sums of a in its lower half, and four of b in its upper half.
#define JOIN(query, place, a, b) \
	VPERM2F128 $0x21, b, a, Y8; \
	VBLENDPS   $0xf0, b, a, a; \
	VADDPS     Y8, a, a

// Adds neighbours in a and in b, into a.
#define PAIRS(a, b) \
	VSHUFPS $0x88, b, a, Y8; \
	VSHUFPS $0xdd, b, a, a; \
	VADDPS  Y8, a, a

#define DOTS(sums, dot, first, second, lanes) \
	MOVQ      weights+0(FP), DI; \
	MOVQ      queries+8(FP), AX; \
	MOVQ      cells_base+16(FP), SI; \
	MOVQ      cells_len+24(FP), CX; \
	MOVQ      keys+40(FP), R12; \
	MOVQ      values+48(FP), R13; \
	POINTERS; \
pair: \
	FETCH(const_lookAhead, R12, key); \
	FETCH(0, R13, value); \
	CELL(0, R12, AX); \
	CELL(1, R12, DX); \
	XORQ      BX, BX; \
	Y_SUMS(CLEAR); \
part: \
	VCVTPH2PS (AX)(BX*2), first; \
	VCVTPH2PS (DX)(BX*2), second; \
	sums(dot); \
	ADDQ      $lanes, BX; \
	CMPQ      BX, Cache_Width(R12); \
	JLT       part

#define END_DOTS \
	Y_SUMS(JOIN); \
	PAIRS(Y0, Y1); \
	PAIRS(Y2, Y3); \
	PAIRS(Y0, Y2); \
	VMOVUPS Y0, (DI); \
	ADDQ    $32, DI; \
	ADDQ    $8, SI; \
	SUBQ    $2, CX; \
	JGT     pair; \
	VZEROUPPER; \
	RET

#define Y_WEIGH(result, place, a, b) VBROADCASTSS place(DI), Y10; TWICE(Y10, Y8, Y9, a, b)
#define Z_WEIGH(result, place, a, b) VBROADCASTSS place(DI), Z10; TWICE(Z10, Z8, Z9, a, b)
#define Y_STORE(result, place, a, b) VMOVUPS a, (result)(BX*4); VMOVUPS b, 32(result)(BX*4)
#define Z_STORE(result, place, a, b) VMOVUPS a, (result)(BX*4); VMOVUPS b, 64(result)(BX*4)

#define SUMS(sums, weigh, store, first, second, lanes) \
	MOVQ      results+8(FP), AX; \
	MOVQ      values+40(FP), R13; \
	POINTERS; \
	XORQ      BX, BX; \
part: \
	MOVQ      weights+0(FP), DI; \
	MOVQ      cells_base+16(FP), SI; \
	MOVQ      cells_len+24(FP), CX; \
	Y_SUMS(CLEAR); \
cell: \
	CELL(0, R13, AX); \
	VCVTPH2PS (AX)(BX*2), first; \
	VCVTPH2PS (2*lanes)(AX)(BX*2), second; \
	sums(weigh); \
	ADDQ      $16, DI; \
	ADDQ      $4, SI; \
	DECQ      CX; \
	JNE       cell; \
	sums(store); \
	ADDQ      $(2*lanes), BX; \
	CMPQ      BX, Cache_Width(R13); \
	JLT       part; \
	VZEROUPPER; \
	RET

TEXT ·dots256(SB), NOSPLIT, $0-56
	DOTS(Y_SUMS, Y_DOT, Y8, Y9, 8)
	END_DOTS

TEXT ·dots512(SB), NOSPLIT, $0-56
	DOTS(Z_SUMS, Z_DOT, Z8, Z9, 16)
	Z_FOLD
	END_DOTS

TEXT ·sums256(SB), NOSPLIT, $0-48
	SUMS(Y_SUMS, Y_WEIGH, Y_STORE, Y8, Y9, 8)

TEXT ·sums512(SB), NOSPLIT, $0-48
	SUMS(Z_SUMS, Z_WEIGH, Z_STORE, Z8, Z9, 16)
