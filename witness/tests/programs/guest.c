/* Makes argv[2] barriers on each of argv[3] threads, and then does what argv[1] names. */
#include <mpi.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static int calls;

static void *work(void *comm)
{
    for (int call = 0; call < calls; call++)
        MPI_Barrier(*(MPI_Comm *)comm);
    return NULL;
}

__attribute__((destructor)) static void last(void)
{
    int flag;
    MPI_Finalized(&flag);
}

int main(int argc, char **argv)
{
    int provided, rank, threads = argc > 3 ? atoi(argv[3]) : 0;
    MPI_Comm world = MPI_COMM_WORLD, comms[8];
    pthread_t ids[8];

    calls = atoi(argv[2]);
    MPI_Init_thread(&argc, &argv, threads ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE, &provided);
    MPI_Comm_rank(world, &rank);
    for (int thread = 0; thread < threads; thread++) {
        MPI_Comm_dup(MPI_COMM_SELF, &comms[thread]);
        pthread_create(&ids[thread], NULL, work, &comms[thread]);
    }
    work(&world);
    for (int thread = 0; thread < threads; thread++)
        pthread_join(ids[thread], NULL);

#define DOES(name) (strcmp(argv[1], name) == 0)
    if (DOES("abort") && rank == 0)
        MPI_Abort(world, 3);
    if (DOES("abort"))
        pause();
    if (DOES("crash"))
        raise(SIGSEGV);
    if (DOES("kill"))
        raise(SIGKILL);
    if (DOES("command") && system(getenv("COMMAND")) == 0)
        work(&world);
    if (DOES("children")) {
        if (fork() == 0) {
            MPI_Wtime();
            exit(0);
        }
        int children = 0;
        while (wait(NULL) > 0)
            children++;
        printf("%d children\n", children);
        char line[256];
        FILE *status = fopen("/proc/self/status", "r");
        while (fgets(line, sizeof line, status))
            if (strstr(line, "SigBlk") || strstr(line, "SigIgn") || strstr(line, "SigCgt"))
                fputs(line, stdout);
        fflush(stdout);
        if (system("echo preload: ${LD_PRELOAD-none}"))
            return 1;
    }
    MPI_Finalize();
    puts("done");
    return DOES("fail") ? 7 : 0;
}
