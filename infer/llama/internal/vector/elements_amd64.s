#include "textflag.h"

#define FILL(bits, x, y) \
	MOVL         $bits, AX; \
	VMOVD        AX, x; \
	VPBROADCASTD x, y

// Y7 is −80, which keeps a power from being subnormal, and slow. Y8 to Y15 are (ln 2)ᵏ / k!.
#define POWER_CONSTANTS \
	FILL(0xc2a00000, X7, Y7); \
	FILL(0x377fe5fe, X8, Y8); \
	FILL(0x39218489, X9, Y9); \
	FILL(0x3aaec3ff, X10, Y10); \
	FILL(0x3c1d955b, X11, Y11); \
	FILL(0x3d635847, X12, Y12); \
	FILL(0x3e75fdf0, X13, Y13); \
	FILL(0x3f317218, X14, Y14); \
	FILL(0x3f800000, X15, Y15)

// Sets Y3 to 2 to the power Y1, as 2ⁿ · 2ʳ with |r| ≤ ½. In VMAXPS's order here, a NaN stays.
#define POWER \
	VMAXPS      Y1, Y7, Y1; \
	VROUNDPS    $0, Y1, Y2; \
	VSUBPS      Y2, Y1, Y1; \
	VMOVAPS     Y8, Y3; \
	VFMADD213PS Y9, Y1, Y3; \
	VFMADD213PS Y10, Y1, Y3; \
	VFMADD213PS Y11, Y1, Y3; \
	VFMADD213PS Y12, Y1, Y3; \
	VFMADD213PS Y13, Y1, Y3; \
	VFMADD213PS Y14, Y1, Y3; \
	VFMADD213PS Y15, Y1, Y3; \
	VCVTPS2DQ   Y2, Y2; \
	VPSLLD      $23, Y2, Y2; \
	VPADDD      Y15, Y2, Y2; \
	VMULPS      Y2, Y3, Y3

// Combines the halves of Y0, in both.
#define HALVES(op) VPERM2F128 $1, Y0, Y0, Y1; op Y1, Y0, Y0

// A loop over the CX numbers, whose index is BX.
#define EACH(label) XORQ BX, BX; label:
#define NEXT(label, count) ADDQ $count, BX; CMPQ BX, CX; JLT label

TEXT ·softmax(SB), NOSPLIT, $0-28
	MOVQ         xs_base+0(FP), SI
	MOVQ         xs_len+8(FP), CX
	VMOVUPS      (SI), Y0
	EACH(largest)
	VMAXPS       (SI)(BX*4), Y0, Y0
	NEXT(largest, 8)
	HALVES(VMAXPS)
	VMOVAPS      Y0, Y5
	FILL(0x3fb8aa3b, X6, Y6)    // log₂e
	VBROADCASTSS scale+24(FP), Y7
	VMULPS       Y7, Y6, Y6
	POWER_CONSTANTS
	VXORPS       Y0, Y0, Y0
	EACH(power)
	VMOVUPS      (SI)(BX*4), Y1
	VSUBPS       Y5, Y1, Y1
	VMULPS       Y6, Y1, Y1
	POWER
	VMOVUPS      Y3, (SI)(BX*4)
	VADDPS       Y3, Y0, Y0
	NEXT(power, 8)
	HALVES(VADDPS)
	VDIVPS       Y0, Y15, Y0
	EACH(share)
	VMULPS       (SI)(BX*4), Y0, Y1
	VMOVUPS      Y1, (SI)(BX*4)
	NEXT(share, 8)
	VZEROUPPER
	RET

TEXT ·SwiGLU(SB), NOSPLIT, $0-32
	MOVQ    to+0(FP), DI
	MOVQ    gate+8(FP), SI
	MOVQ    up+16(FP), DX
	MOVQ    count+24(FP), CX
	FILL(0x42a00000, X5, Y5) // 80
	FILL(0xbfb8aa3b, X6, Y6) // −log₂e
	POWER_CONSTANTS
	EACH(part)
	VMOVUPS (SI)(BX*4), Y0
	VMULPS  Y6, Y0, Y1
	VMINPS  Y1, Y5, Y1
	POWER
	VADDPS  Y15, Y3, Y3
	VDIVPS  Y3, Y0, Y0
	VMULPS  (DX)(BX*4), Y0, Y0
	VMOVUPS Y0, (DI)(BX*4)
	NEXT(part, 8)
	VZEROUPPER
	RET

#define SQUARE(offset, sum) VMOVUPS offset(SI)(BX*4), Y4; VFMADD231PS Y4, Y4, sum

TEXT ·RMSNorm(SB), NOSPLIT, $0-28
	MOVQ         to+0(FP), DI
	MOVQ         x+8(FP), SI
	MOVQ         count+16(FP), CX
	VXORPS       Y0, Y0, Y0
	VXORPS       Y1, Y1, Y1
	VXORPS       Y2, Y2, Y2
	VXORPS       Y3, Y3, Y3
	EACH(square)
	SQUARE(0, Y0)
	SQUARE(32, Y1)
	SQUARE(64, Y2)
	SQUARE(96, Y3)
	NEXT(square, 32)
	VADDPS       Y1, Y0, Y0
	VADDPS       Y3, Y2, Y2
	VADDPS       Y2, Y0, Y0
	HALVES(VADDPS)
	VHADDPS      X0, X0, X0
	VHADDPS      X0, X0, X0
	VCVTSI2SSQ   CX, X1, X1
	VDIVSS       X1, X0, X0
	VADDSS       epsilon+24(FP), X0, X0
	VSQRTSS      X0, X0, X0
	FILL(0x3f800000, X1, Y1)
	VDIVSS       X0, X1, X0
	VBROADCASTSS X0, Y0
	EACH(scale)
	VMULPS       (SI)(BX*4), Y0, Y1
	VMOVUPS      Y1, (DI)(BX*4)
	NEXT(scale, 8)
	VZEROUPPER
	RET

TEXT ·ToFloat16(SB), NOSPLIT, $0-24
	MOVQ      to+0(FP), DI
	MOVQ      from+8(FP), SI
	MOVQ      count+16(FP), CX
	EACH(part)
	VMOVUPS   (SI)(BX*4), Y0
	VCVTPS2PH $0, Y0, (DI)(BX*2)
	NEXT(part, 8)
	VZEROUPPER
	RET
