#include "live/terminal.h"

#include <poll.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "util/base.h"

#define ENTER_SCREEN "\033[?1049h\033[?25l"
#define LEAVE_SCREEN "\033[?25h\033[?1049l"
#define HOME "\033[H"
#define CLEAR_LINE "\033[K"
#define CLEAR_REST "\033[J"

static struct sw_terminal *open_terminal;

/* The program may be ended from afar, as when a pattern is stuck. */
static void close_at_exit(void)
{
    if (open_terminal)
        sw_terminal_close(open_terminal);
}

bool sw_terminal_open(struct sw_terminal *terminal)
{
    const char *kind = getenv("TERM");
    *terminal = (struct sw_terminal){0};
    if (!isatty(STDOUT_FILENO) || !kind || strcmp(kind, "dumb") == 0 || tcgetpgrp(STDOUT_FILENO) != getpgrp())
        return false;
    terminal->is_open = true;
    open_terminal = terminal;
    atexit(close_at_exit);
    terminal->has_keys = tcgetattr(STDIN_FILENO, &terminal->before) == 0;
    if (terminal->has_keys) {
        struct termios keys = terminal->before;
        keys.c_lflag &= ~(tcflag_t)(ICANON | ECHO);
        /* These two would leave the shell with our screen. */
        keys.c_cc[VSUSP] = keys.c_cc[VQUIT] = _POSIX_VDISABLE;
        keys.c_cc[VMIN] = keys.c_cc[VTIME] = 0;
        tcsetattr(STDIN_FILENO, TCSANOW, &keys);
    }
    fputs(ENTER_SCREEN, stdout);
    return true;
}

void sw_terminal_close(struct sw_terminal *terminal)
{
    if (terminal->has_keys)
        tcsetattr(STDIN_FILENO, TCSAFLUSH, &terminal->before);
    if (terminal->is_open)
        fputs(LEAVE_SCREEN, stdout);
    fflush(stdout);
    open_terminal = NULL;
    *terminal = (struct sw_terminal){0};
}

static struct winsize size_of_screen(void)
{
    struct winsize size = {0};
    ioctl(STDOUT_FILENO, TIOCGWINSZ, &size);
    return size.ws_col && size.ws_row ? size : (struct winsize){.ws_row = 24, .ws_col = 80};
}

unsigned sw_terminal_columns(void) { return isatty(STDOUT_FILENO) ? size_of_screen().ws_col : 0; }

static size_t characters_in(const char *text, size_t bytes)
{
    size_t count = 0;
    for (size_t i = 0; i < bytes; i++)
        count += (text[i] & 0xc0) != 0x80;
    return count;
}

static size_t rows_for(size_t characters, size_t columns) { return characters ? (characters - 1) / columns + 1 : 1; }

void sw_terminal_draw(const char *text, const char *last_line)
{
    struct winsize size = size_of_screen();
    size_t used = rows_for(strlen(last_line) + 1, size.ws_col) + 1, left_out = 0;
    fputs(HOME, stdout);
    for (size_t length; *text; text += length + (text[length] == '\n')) {
        length = strcspn(text, "\n");
        size_t characters = characters_in(text, length);
        used += rows_for(characters, size.ws_col);
        if (used > size.ws_row)
            left_out++;
        else /* clearing after a full row would take its last character */
            printf("%.*s%s\n", (int)length, text, characters && characters % size.ws_col == 0 ? "" : CLEAR_LINE);
    }
    if (left_out)
        printf("(%zu more line%s)", left_out, left_out == 1 ? "" : "s");
    printf(CLEAR_LINE "\n%s" CLEAR_REST, last_line);
    fflush(stdout);
}

int sw_terminal_key(const struct sw_terminal *terminal)
{
    char key;
    bool waits = terminal->has_keys && poll(&(struct pollfd){STDIN_FILENO, POLLIN}, 1, 0) > 0;
    return waits && read(STDIN_FILENO, &key, 1) == 1 ? key : 0;
}
