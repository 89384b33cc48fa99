"""The papers that a methods paragraph may cite, by the words that cite them."""

REFERENCES = {
    "Andrews et al., 2023": "Andrews B, Ramsey J, Sanchez-Romero R, Camchong J, Kummerfeld E "
    "(2023). Fast scalable and accurate discovery of DAGs using the best order score search and "
    "grow shrink trees. Advances in Neural Information Processing Systems 36.",
    "Binder, 1983": "Binder DA (1983). On the variances of asymptotically normal estimators from "
    "complex surveys. International Statistical Review 51.",
    "Chan and Meng, 2022": "Chan KW, Meng XL (2022). Multiple improvements of multiple imputation "
    "likelihood ratio tests. Statistica Sinica 32.",
    "Chickering, 2002": "Chickering DM (2002). Optimal structure identification with greedy "
    "search. Journal of Machine Learning Research 3.",
    "Colombo and Maathuis, 2014": "Colombo D, Maathuis MH (2014). Order-independent "
    "constraint-based causal structure learning. Journal of Machine Learning Research 15.",
    "Dempster et al., 1977": "Dempster AP, Laird NM, Rubin DB (1977). Maximum likelihood from "
    "incomplete data via the EM algorithm. Journal of the Royal Statistical Society B 39.",
    "Friedman, 1998": "Friedman N (1998). The Bayesian structural EM algorithm. Proceedings of "
    "the 14th Conference on Uncertainty in Artificial Intelligence.",
    "Hamaker et al., 2015": "Hamaker EL, Kuiper RM, Grasman RPPP (2015). A critique of the "
    "cross-lagged panel model. Psychological Methods 20.",
    "Kim et al., 2015": "Kim D, Kang S, Song J (2015). Classification analysis for unbalanced "
    "data. The Korean Journal of Applied Statistics 28.",
    "Lumley and Scott, 2015": "Lumley T, Scott A (2015). AIC and BIC for modeling with complex "
    "survey data. Journal of Survey Statistics and Methodology 3.",
    "Meek, 1995": "Meek C (1995). Causal inference and causal explanation with background "
    "knowledge. Proceedings of the 11th Conference on Uncertainty in Artificial Intelligence.",
    "Meinshausen and Bühlmann, 2010": "Meinshausen N, Bühlmann P (2010). Stability selection. "
    "Journal of the Royal Statistical Society B 72.",
    "Mohan et al., 2013": "Mohan K, Pearl J, Tian J (2013). Graphical models for inference with "
    "missing data. Advances in Neural Information Processing Systems 26.",
    "Ramsey, 2016": "Ramsey J (2016). Improving accuracy and scalability of the PC algorithm by "
    "maximizing p-value. arXiv:1610.00378.",
    "Ramsey et al., 2006": "Ramsey J, Spirtes P, Zhang J (2006). Adjacency-faithfulness and "
    "conservative causal inference. Proceedings of the 22nd Conference on Uncertainty in "
    "Artificial Intelligence.",
    "Rao and Scott, 1984": "Rao JNK, Scott AJ (1984). On chi-squared tests for multiway "
    "contingency tables with cell proportions estimated from survey data. Annals of Statistics 12.",
    "Robins et al., 1995": "Robins JM, Rotnitzky A, Zhao LP (1995). Analysis of semiparametric "
    "regression models for repeated outcomes in the presence of missing data. Journal of the "
    "American Statistical Association 90.",
    "Rubin, 1987": "Rubin DB (1987). Multiple Imputation for Nonresponse in Surveys. Wiley.",
    "Son and An, 2022": "Son S, An H (2022). Performance comparison of imputation methods using "
    "machine learning techniques for ordinal missing data. Journal of Health Informatics and "
    "Statistics 47.",
    "Spirtes et al., 2000": "Spirtes P, Glymour C, Scheines R (2000). Causation, Prediction, and "
    "Search, 2nd edition. MIT Press.",
    "Strobl et al., 2018": "Strobl EV, Visweswaran S, Spirtes PL (2018). Fast causal inference "
    "with non-random missingness by test-wise deletion. International Journal of Data Science and "
    "Analytics 6.",
    "Strobl et al., 2019": "Strobl EV, Zhang K, Visweswaran S (2019). Approximate kernel-based "
    "conditional independence tests for fast non-parametric causal discovery. Journal of Causal "
    "Inference 7.",
    "Tanner and Wong, 1987": "Tanner MA, Wong WH (1987). The calculation of posterior "
    "distributions by data augmentation. Journal of the American Statistical Association 82.",
    "Tu et al., 2019": "Tu R, Zhang C, Ackermann P, Mohan K, Kjellström H, Zhang K (2019). Causal "
    "discovery in the presence of missing data. Proceedings of Machine Learning Research 89.",
    "van Buuren and Groothuis-Oudshoorn, 2011": "van Buuren S, Groothuis-Oudshoorn K (2011). mice: "
    "multivariate imputation by chained equations in R. Journal of Statistical Software 45.",
    "Witte et al., 2022": "Witte J, Foraita R, Didelez V (2022). Multiple imputation and "
    "test-wise deletion for causal discovery with incomplete cohort data. Statistics in "
    "Medicine 41.",
    "Wooldridge, 2005": "Wooldridge JM (2005). Simple solutions to the initial conditions problem "
    "in dynamic, nonlinear panel data models with unobserved heterogeneity. Journal of Applied "
    "Econometrics 20.",
    "Zhang, 2008": "Zhang J (2008). On the completeness of orientation rules for causal discovery "
    "in the presence of latent confounders and selection bias. Artificial Intelligence 172.",
    "Zhang et al., 2011": "Zhang K, Peters J, Janzing D, Schölkopf B (2011). Kernel-based "
    "conditional independence test and application in causal discovery. Proceedings of the 27th "
    "Conference on Uncertainty in Artificial Intelligence.",
}


def cited_in(text: str) -> list[str]:
    return [reference for citation, reference in REFERENCES.items() if citation in text]
