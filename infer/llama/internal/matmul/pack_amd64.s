#include "textflag.h"

// Loads 4 numbers of the rows at low and at high into the halves of a register.
#define HALVES(low, high, x, y) \
	VMOVUPS     low, x; \
	VINSERTF128 $1, high, y, y

// Transposes the 4 columns that start offset bytes into a block, into 4 rows at base.
#define COLUMNS(offset, base) \
	HALVES(offset(SI), offset(R12), X0, Y0); \
	HALVES(offset(SI)(R8*1), offset(R12)(R8*1), X1, Y1); \
	HALVES(offset(SI)(R8*2), offset(R12)(R8*2), X2, Y2); \
	HALVES(offset(SI)(R9*1), offset(R12)(R9*1), X3, Y3); \
	VUNPCKLPS Y1, Y0, Y4; \
	VUNPCKHPS Y1, Y0, Y5; \
	VUNPCKLPS Y3, Y2, Y6; \
	VUNPCKHPS Y3, Y2, Y7; \
	VUNPCKLPD Y6, Y4, Y0; \
	VUNPCKHPD Y6, Y4, Y1; \
	VUNPCKLPD Y7, Y5, Y2; \
	VUNPCKHPD Y7, Y5, Y3; \
	VMOVUPS   Y0, (base); \
	VMOVUPS   Y1, (base)(R10*1); \
	VMOVUPS   Y2, (base)(R10*2); \
	VMOVUPS   Y3, (base)(R11*1)

TEXT ·transpose(SB), NOSPLIT, $0-56
	MOVQ to+0(FP), DI
	MOVQ toStride+8(FP), R10
	MOVQ from+24(FP), SI
	MOVQ fromStride+32(FP), R8
	MOVQ count+48(FP), CX
	LEAQ (R8)(R8*2), R9
	LEAQ (R10)(R10*2), R11

block:
	LEAQ (SI)(R8*4), R12
	LEAQ (DI)(R10*4), R13
	COLUMNS(0, DI)
	COLUMNS(16, R13)
	ADDQ toStep+16(FP), DI
	ADDQ fromStep+40(FP), SI
	DECQ CX
	JNE  block
	VZEROUPPER
	RET

#define FILL(bits, x, y) \
	MOVL         $bits, AX; \
	VMOVD        AX, x; \
	VPBROADCASTD x, y

// Leaves op of all eight lanes of y in each of them.
#define ACROSS(op, y) \
	VPERM2F128 $1, y, y, Y4; \
	op         Y4, y, y; \
	VPERMILPS  $0x4e, y, Y4; \
	op         Y4, y, y; \
	VPERMILPS  $0xb1, y, Y4; \
	op         Y4, y, y

#define MEASURE(from, squares, largest) \
	VANDPS      from, Y15, Y4; \
	VFMADD231PS Y4, Y4, squares; \
	VMAXPS      Y4, largest, largest

TEXT ·findScales(SB), NOSPLIT, $0-40
	MOVQ scales+0(FP), DI
	MOVQ from+8(FP), SI
	MOVQ rows+24(FP), R8
	MOVQ count+32(FP), CX
	FILL(0x7fffffff, X15, Y15)
	FILL(0x0d800000, X14, Y14) // 2⁻¹⁰⁰, which outweighs the squares that underflow
	FILL(0x37b52df0, X13, Y13) // 1 / 46300
	FILL(0x38000200, X12, Y12) // 1 / 32766

row:
	VMOVAPS Y14, Y0
	VXORPS  Y1, Y1, Y1
	VXORPS  Y2, Y2, Y2
	VXORPS  Y3, Y3, Y3
	XORQ    BX, BX

part:
	MEASURE((SI)(BX*4), Y0, Y2)
	MEASURE(32(SI)(BX*4), Y1, Y3)
	ADDQ $16, BX
	CMPQ BX, CX
	JLT  part
	VADDPS  Y1, Y0, Y0
	VMAXPS  Y3, Y2, Y2
	ACROSS(VADDPS, Y0)
	ACROSS(VMAXPS, Y2)
	VSQRTSS X0, X0, X0
	VMULSS  X13, X0, X0
	VMULSS  X12, X2, X2
	VMAXSS  X0, X2, X0 // In this order, a NaN stays.
	VMOVSS  X0, (DI)
	ADDQ    $4, DI
	ADDQ    stride+16(FP), SI
	DECQ    R8
	JNE     row
	VZEROUPPER
	RET

TEXT ·round(SB), NOSPLIT, $0-48
	MOVQ to+0(FP), DI
	MOVQ scales+8(FP), DX
	MOVQ from+16(FP), SI
	MOVQ rows+32(FP), R8
	MOVQ count+40(FP), CX
	FILL(0x3f800000, X15, Y15)

row:
	VBROADCASTSS (DX), Y2
	VDIVPS       Y2, Y15, Y2
	XORQ         BX, BX

part:
	VMULPS    (SI)(BX*4), Y2, Y0
	VMULPS    32(SI)(BX*4), Y2, Y1
	VCVTPS2DQ Y0, Y0
	VCVTPS2DQ Y1, Y1
	VPACKSSDW Y1, Y0, Y0
	VMOVDQU   Y0, (DI)(BX*2)
	ADDQ      $16, BX
	CMPQ      BX, CX
	JLT       part
	ADDQ      $4, DX
	ADDQ      $512, DI
	ADDQ      stride+24(FP), SI
	DECQ      R8
	JNE       row
	VZEROUPPER
	RET
