#define WIDTH 2048
