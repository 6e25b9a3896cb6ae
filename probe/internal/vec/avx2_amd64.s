#include "textflag.h"

// SUM leaves the sum of Y's four lanes in the first lane of X, its lower half.
#define SUM(Y, X) \
	VEXTRACTF128 $1, Y, X15; \
	VADDPD       X15, X, X;  \
	VPERMILPD    $1, X, X15; \
	VADDSD       X15, X, X

// func dotAVX2(x, y []float64) float64
TEXT ·dotAVX2(SB), NOSPLIT, $0-56
	MOVQ   x_base+0(FP), SI
	MOVQ   x_len+8(FP), CX
	MOVQ   y_base+24(FP), DI
	VXORPD Y0, Y0, Y0
	VXORPD Y1, Y1, Y1
	VXORPD Y2, Y2, Y2
	VXORPD Y3, Y3, Y3

sixteen:
	CMPQ        CX, $16
	JL          four
	VMOVUPD     (SI), Y4
	VMOVUPD     32(SI), Y5
	VMOVUPD     64(SI), Y6
	VMOVUPD     96(SI), Y7
	VFMADD231PD (DI), Y4, Y0
	VFMADD231PD 32(DI), Y5, Y1
	VFMADD231PD 64(DI), Y6, Y2
	VFMADD231PD 96(DI), Y7, Y3
	ADDQ        $128, SI
	ADDQ        $128, DI
	SUBQ        $16, CX
	JMP         sixteen

four:
	CMPQ        CX, $4
	JL          gather
	VMOVUPD     (SI), Y4
	VFMADD231PD (DI), Y4, Y0
	ADDQ        $32, SI
	ADDQ        $32, DI
	SUBQ        $4, CX
	JMP         four

gather:
	VADDPD Y1, Y0, Y0
	VADDPD Y3, Y2, Y2
	VADDPD Y2, Y0, Y0
	SUM(Y0, X0)

one:
	TESTQ       CX, CX
	JE          done
	VMOVSD      (SI), X4
	VFMADD231SD (DI), X4, X0
	ADDQ        $8, SI
	ADDQ        $8, DI
	DECQ        CX
	JMP         one

done:
	VMOVSD X0, ret+48(FP)
	VZEROUPPER
	RET

// func addScaledAVX2(dst []float64, alpha float64, x []float64)
TEXT ·addScaledAVX2(SB), NOSPLIT, $0-56
	MOVQ         dst_base+0(FP), DI
	VBROADCASTSD alpha+24(FP), Y0
	MOVQ         x_base+32(FP), SI
	MOVQ         x_len+40(FP), CX

eight:
	CMPQ        CX, $8
	JL          one
	VMOVUPD     (DI), Y1
	VMOVUPD     32(DI), Y2
	VFMADD231PD (SI), Y0, Y1
	VFMADD231PD 32(SI), Y0, Y2
	VMOVUPD     Y1, (DI)
	VMOVUPD     Y2, 32(DI)
	ADDQ        $64, SI
	ADDQ        $64, DI
	SUBQ        $8, CX
	JMP         eight

one:
	TESTQ       CX, CX
	JE          done
	VMOVSD      (DI), X1
	VFMADD231SD (SI), X0, X1
	VMOVSD      X1, (DI)
	ADDQ        $8, SI
	ADDQ        $8, DI
	DECQ        CX
	JMP         one

done:
	VZEROUPPER
	RET

// ROW adds the products of one row of a, in Y12, with the rows of b, in Y9 to Y11.
#define ROW(P, Q, R) \
	VFMADD231PD Y9, Y12, P;  \
	VFMADD231PD Y10, Y12, Q; \
	VFMADD231PD Y11, Y12, R

#define STORE(Y, X, I) \
	SUM(Y, X); \
	VMOVSD X, (8*I)(DX)

// func tileAVX2(sums *[9]float64, a, b []float64, stride, n int)
TEXT ·tileAVX2(SB), NOSPLIT, $0-72
	MOVQ sums+0(FP), DX
	MOVQ a_base+8(FP), SI
	MOVQ b_base+32(FP), DI
	MOVQ stride+56(FP), AX
	MOVQ n+64(FP), CX
	SHLQ $3, AX
	VZEROALL

four:
	VMOVUPD (DI), Y9
	VMOVUPD (DI)(AX*1), Y10
	VMOVUPD (DI)(AX*2), Y11
	VMOVUPD (SI), Y12
	ROW(Y0, Y1, Y2)
	VMOVUPD (SI)(AX*1), Y12
	ROW(Y3, Y4, Y5)
	VMOVUPD (SI)(AX*2), Y12
	ROW(Y6, Y7, Y8)
	ADDQ    $32, SI
	ADDQ    $32, DI
	SUBQ    $4, CX
	JG      four

	STORE(Y0, X0, 0)
	STORE(Y1, X1, 1)
	STORE(Y2, X2, 2)
	STORE(Y3, X3, 3)
	STORE(Y4, X4, 4)
	STORE(Y5, X5, 5)
	STORE(Y6, X6, 6)
	STORE(Y7, X7, 7)
	STORE(Y8, X8, 8)
	VZEROUPPER
	RET
