// Views: change the layout and the type in one copy, then work on a slice.
#include <aether/c_api.h>

#include <stdio.h>

int main(void)
{
    float points[4][3] = {{0, 1, 2}, {3, 4, 5}, {6, 7, 8}, {9, 10, 11}}; // x y z, x y z, ...
    double planes[3][4];                                                 // all x, all y, all z
    aether_view src, dst;
    if (aether_view_make(points, AETHER_F32, AETHER_CPU, 2, (int64_t[]){3, 4}, (int64_t[]){1, 3}, &src) ||
        aether_view_make(planes, AETHER_F64, AETHER_CPU, 2, (int64_t[]){3, 4}, NULL, &dst) ||
        aether_view_copy(&dst, &src, NULL, AETHER_BLOCKING))
        return puts(aether_last_error()), 1;

    // z += 0.5 * (z reversed). The views overlap, which gives the result of reading first.
    aether_view z, reversed;
    if (aether_view_select(&dst, 0, 2, &z) || aether_view_slice(&z, 0, 3, 4, -1, &reversed) ||
        aether_view_eval(&z, AETHER_OP_ADD_SCALED, &z, &reversed, (aether_scalar){.real = 0.5}, NULL, AETHER_BLOCKING))
        return puts(aether_last_error()), 1;

    char text[200];
    aether_view_format(&reversed, text, sizeof text);
    printf("%s\nz = %g %g %g %g\n", text, planes[2][0], planes[2][1], planes[2][2], planes[2][3]);
    return planes[2][0] == 7.5 && planes[2][3] == 12 ? 0 : 1;
}
