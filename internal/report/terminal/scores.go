package terminal

const nameInRow = 22
