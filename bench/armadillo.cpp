// Times Armadillo's gmm_full on the samples and model that arrive on standard input, and prints the seconds.
// Arguments: samples, components, features, EM steps (0 times log_p).
#include <armadillo>
#include <cstdio>

int main(int, char **argv) {
    const int n = atoi(argv[1]), components = atoi(argv[2]), features = atoi(argv[3]), steps = atoi(argv[4]);
    arma::mat samples(features, n), means(features, components);
    arma::rowvec weights(components);
    arma::cube covariances(features, features, components);
    auto read = [](auto &array) { return fread(array.memptr(), 8, array.n_elem, stdin) == array.n_elem; };
    if (!read(samples) || !read(weights) || !read(means) || !read(covariances)) return 1;

    double best = 1e9;
    for (double spent = 0; spent < 0.05;) {
        arma::gmm_full model;
        model.set_params(means, covariances, weights);
        arma::wall_clock clock;
        clock.tic();
        const bool done = steps ? model.learn(samples, components, arma::eucl_dist, arma::keep_existing, 0,
                                              steps, 1e-10, false)
                                : model.log_p(samples).is_finite();
        const double seconds = clock.toc();
        if (!done) return 1;
        best = std::min(best, seconds);
        spent += seconds;
    }
    printf("%.9g\n", best);
}
